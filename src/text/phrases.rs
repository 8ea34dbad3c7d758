//! The few words that the engine adds to a report, in the report's language.

use super::language::{Language, language_of};

pub struct Phrases {
    /// As in HTML's `lang`.
    pub code: &'static str,
    pub references: &'static str,
    pub calculation: &'static str,
    pub working_paper: &'static str,
    pub read_on: &'static str,
    /// With `{checked}` and `{all}`.
    pub account: &'static str,
    /// With `{number}`.
    pub version: &'static str,
}

const ENGLISH: Phrases = Phrases {
    code: "en",
    references: "References",
    calculation: "Calculation",
    working_paper: "Working paper",
    read_on: "Read on",
    account: "Claims checked against their sources: {checked} of {all}.",
    version: "What changed in version {number}.",
};

const GERMAN: Phrases = Phrases {
    code: "de",
    references: "Quellen",
    calculation: "Berechnung",
    working_paper: "Arbeitspapier",
    read_on: "Gelesen am",
    account: "Anhand der Quellen geprüfte Aussagen: {checked} von {all}.",
    version: "Änderungen in Fassung {number}.",
};

const FRENCH: Phrases = Phrases {
    code: "fr",
    references: "Références",
    calculation: "Calcul",
    working_paper: "Document de travail",
    read_on: "Consulté le",
    account: "Affirmations vérifiées dans leurs sources : {checked} sur {all}.",
    version: "Changements de la version {number}.",
};

const SPANISH: Phrases = Phrases {
    code: "es",
    references: "Referencias",
    calculation: "Cálculo",
    working_paper: "Documento de trabajo",
    read_on: "Consultado el",
    account: "Afirmaciones comprobadas en sus fuentes: {checked} de {all}.",
    version: "Cambios en la versión {number}.",
};

const RUSSIAN: Phrases = Phrases {
    code: "ru",
    references: "Источники",
    calculation: "Расчёт",
    working_paper: "Рабочий документ",
    read_on: "Дата обращения:",
    account: "Утверждений, проверенных по источникам: {checked} из {all}.",
    version: "Изменения в версии {number}.",
};

/// In English, unless there are phrases in the text's own language.
pub fn phrases_for(text: &str) -> &'static Phrases {
    match language_of(text) {
        Some(Language::German) => &GERMAN,
        Some(Language::French) => &FRENCH,
        Some(Language::Spanish) => &SPANISH,
        Some(Language::Russian) => &RUSSIAN,
        _ => &ENGLISH,
    }
}
