//! All the help that small models get, as one value.
//!
//! `ModelConfig::profile_of` chooses a model's profile. Other code reads a field of it, and
//! never asks whether a model is small. A phase that needs other steps for one matches once on [`Procedure`], and
//! keeps those steps in its mode's `small.rs`.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Procedure {
    /// The agent gets its tools, and writes its own documents.
    Autonomous,
    /// The agent gets no tools. The engine searches, runs commands and writes the Markdown, and the model chooses
    /// and concludes.
    Guided,
}

/// The sizes, counts and switches that depend on how capable a model is. Most of them shape requests, so a change
/// to one keeps journals from replaying.
#[derive(Debug, PartialEq)]
pub struct Profile {
    pub procedure: Procedure,
    /// Whether templates leave out background and ask for less. They read it as the variable `small`.
    pub short_prompts: bool,
    /// Whether a schema lists the quotations and ids to choose from, for a model that cannot copy one reliably.
    pub picks_from_lists: bool,
    /// The characters that one piece of background, such as an earlier artifact, may take in a prompt.
    pub background_chars: usize,
    /// What that is divided by each time a provider finds the request too large. Little room must shrink slowly.
    pub background_shrink_factor: usize,

    /// The claims in one request to the fact-checker. A small model mixes up the passages of several.
    pub fact_check_batch: usize,
    /// The fact-checker's requests that run at once. A small model needs the whole processor for one.
    pub fact_checks_at_once: usize,
    /// Whether a draft is fact-checked while its writer can still fix it. That takes a small model minutes.
    pub fact_checks_drafts: bool,
    /// The documents that a calibration judges at once, for the same reason as `fact_checks_at_once`.
    pub calibration_cases_at_once: usize,
    /// The passed artifacts from which a skill is drafted. Each one lengthens the prompt.
    pub skill_examples: usize,

    /// The most ideators in a hunt's round. On a small model they run one after another.
    pub max_ideators: usize,
    /// The ideas that one ideator is asked for.
    pub ideas_per_ideator: usize,
    /// How many of the best live ideas the combiner is shown.
    pub ideas_to_combine: usize,
    /// The most lines of a hunt's ledger in one prompt.
    pub index_lines: usize,
    /// The files of `sources/` whose start a hunt's agents are shown.
    pub source_previews: usize,
    /// The characters that are shown of each.
    pub source_preview_chars: usize,
    /// Whether scripts are among those files. With room for few, data says more.
    pub previews_scripts: bool,
    /// How many of the ledger's newest facts those agents are shown.
    pub ledger_facts: usize,

    /// The bytes of a project's files in an analyst's prompt.
    pub analyst_file_bytes: usize,
    /// The bytes of a project's files in a worker's prompt.
    pub worker_file_bytes: usize,
    /// Whether a worker is shown the protected tests. A small model copies any file that it sees into its own.
    pub shows_protected_files: bool,
    /// Whether the judge may reject a solution that makes the owner's failing tests pass. A small model would do so at random.
    pub reviews_proven_solutions: bool,
}

impl Profile {
    pub const LARGE: Self = Self {
        procedure: Procedure::Autonomous,
        short_prompts: false,
        picks_from_lists: false,
        background_chars: 40_000,
        background_shrink_factor: 4,
        fact_check_batch: 8,
        fact_checks_at_once: 6,
        fact_checks_drafts: true,
        calibration_cases_at_once: 4,
        skill_examples: 5,
        max_ideators: 4,
        ideas_per_ideator: 2,
        ideas_to_combine: 8,
        index_lines: 200,
        source_previews: 12,
        source_preview_chars: 4_000,
        previews_scripts: true,
        ledger_facts: 40,
        analyst_file_bytes: 16_000,
        worker_file_bytes: 16_000,
        shows_protected_files: true,
        reviews_proven_solutions: true,
    };

    pub const SMALL: Self = Self {
        procedure: Procedure::Guided,
        short_prompts: true,
        picks_from_lists: true,
        background_chars: 1_400,
        background_shrink_factor: 2,
        fact_check_batch: 1,
        fact_checks_at_once: 1,
        fact_checks_drafts: false,
        calibration_cases_at_once: 1,
        skill_examples: 3,
        max_ideators: 3,
        ideas_per_ideator: 1,
        ideas_to_combine: 4,
        index_lines: 10,
        source_previews: 3,
        source_preview_chars: 500,
        previews_scripts: false,
        ledger_facts: 4,
        analyst_file_bytes: 2_000,
        worker_file_bytes: 2_500,
        shows_protected_files: false,
        reviews_proven_solutions: false,
    };
}
