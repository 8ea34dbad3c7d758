//! The language of a report, for the few words that the engine adds to it.

use super::strings::words;

pub struct Language {
    /// As in HTML's `lang`.
    pub code: &'static str,
    common_words: &'static str,
    pub references: &'static str,
    pub calculation: &'static str,
    pub working_paper: &'static str,
    pub read_on: &'static str,
    /// With `{checked}` and `{all}`.
    pub account: &'static str,
    /// With `{number}`.
    pub version: &'static str,
}

const LANGUAGES: [Language; 5] = [
    Language {
        code: "en",
        common_words: "the of and is that with for are",
        references: "References",
        calculation: "Calculation",
        working_paper: "Working paper",
        read_on: "Read on",
        account: "Claims checked against their sources: {checked} of {all}.",
        version: "What changed in version {number}.",
    },
    Language {
        code: "de",
        common_words: "der die das und ist nicht mit für",
        references: "Quellen",
        calculation: "Berechnung",
        working_paper: "Arbeitspapier",
        read_on: "Gelesen am",
        account: "Anhand der Quellen geprüfte Aussagen: {checked} von {all}.",
        version: "Änderungen in Fassung {number}.",
    },
    Language {
        code: "fr",
        common_words: "le les des et est une pour dans",
        references: "Références",
        calculation: "Calcul",
        working_paper: "Document de travail",
        read_on: "Consulté le",
        account: "Affirmations vérifiées dans leurs sources : {checked} sur {all}.",
        version: "Changements de la version {number}.",
    },
    Language {
        code: "es",
        common_words: "el los las del y es una por",
        references: "Referencias",
        calculation: "Cálculo",
        working_paper: "Documento de trabajo",
        read_on: "Consultado el",
        account: "Afirmaciones comprobadas en sus fuentes: {checked} de {all}.",
        version: "Cambios en la versión {number}.",
    },
    Language {
        code: "ru",
        common_words: "и в не на что с по это",
        references: "Источники",
        calculation: "Расчёт",
        working_paper: "Рабочий документ",
        read_on: "Дата обращения:",
        account: "Утверждений, проверенных по источникам: {checked} из {all}.",
        version: "Изменения в версии {number}.",
    },
];

/// English, unless the text has more of another language's common words.
pub fn language_of(text: &str) -> &'static Language {
    let sample: Vec<String> = words(text).take(1_000).collect();
    let score = |language: &&Language| {
        sample.iter().filter(|word| language.common_words.split(' ').any(|common| common == *word)).count()
    };
    LANGUAGES.iter().rev().max_by_key(score).unwrap_or(&LANGUAGES[0])
}
