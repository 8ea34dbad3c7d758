//! `agents/<role>.md`: a role's model, tools and prompt.

use super::config::{ModelName, Tier};
use super::fields::{self, FrontMatter};
use super::files::{self, Files};
use super::{defaults, vocabulary};
use crate::error::FileError;

pub const FOLDER: &str = "agents";

vocabulary!(Role {
    Scout = "scout",
    Planner = "planner",
    Generator = "generator",
    Evaluator = "evaluator",
    FactChecker = "fact_checker",
    Publisher = "publisher",
    Ideator = "ideator",
    Combiner = "combiner",
    Deduper = "deduper",
    Critic = "critic",
    Improver = "improver",
    Analyst = "analyst",
    Worker = "worker",
    Judge = "judge",
});

pub const ROLES: [Role; 14] = {
    use Role::*;
    [
        Scout,
        Planner,
        Generator,
        Evaluator,
        FactChecker,
        Publisher,
        Ideator,
        Combiner,
        Deduper,
        Critic,
        Improver,
        Analyst,
        Worker,
        Judge,
    ]
};

vocabulary!(Tool {
    Search = "search",
    Fetch = "fetch",
    Read = "read",
    Write = "write",
    Edit = "edit",
    Run = "run",
    Check = "check",
    Submit = "submit",
});

#[derive(Debug, Clone, PartialEq)]
pub enum ModelChoice {
    Tier(Tier),
    Model(ModelName),
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub role: Role,
    pub model: ModelChoice,
    pub tools: Vec<Tool>,
    pub prompt: String,
}

impl Role {
    pub fn path(self) -> String {
        format!("{FOLDER}/{}.md", self.to_string().replace('_', "-"))
    }
}

impl Agent {
    /// The lab's file, with the embedded default for whatever it leaves out.
    pub fn load(files: &dyn Files, role: Role) -> Result<Self, FileError> {
        let path = role.path();
        let default = Self::blank(role)
            .overlay(defaults::text(&path))
            .map_err(|file_error| file_error.in_file(&path))?;
        Ok(files::parse(files, &path, |file| default.clone().overlay(file))?.unwrap_or(default))
    }

    pub fn blank(role: Role) -> Self {
        Self { role, model: ModelChoice::Tier(Tier::Standard), tools: Vec::new(), prompt: String::new() }
    }

    fn overlay(mut self, file: &str) -> Result<Self, FileError> {
        let front = FrontMatter::parse(file)?;
        if let Some((line, word)) = front.get("model") {
            let file_error =
                |fix| FileError::at(line, format!("`{word}` is neither a tier nor a model"), fix);
            self.model = match fields::key(fields::bare(word)).as_str() {
                "" | "inherit" => self.model,
                "opus" => ModelChoice::Tier(Tier::Strong),
                "sonnet" => ModelChoice::Tier(Tier::Standard),
                "haiku" => ModelChoice::Tier(Tier::Cheap),
                _ if word.contains('/') => {
                    ModelChoice::Model(fields::bare(word).to_owned().try_into().map_err(file_error)?)
                }
                tier => ModelChoice::Tier(tier.parse().map_err(file_error)?),
            };
        }
        if let Some((line, list)) = front.get("tools") {
            let tool = |word: String| {
                let file_error = |fix| FileError::at(line, format!("`{word}` is not a tool"), fix);
                word.strip_prefix("web").unwrap_or(&word).parse().map_err(file_error)
            };
            let words = crate::text::words(list).filter(|word| !matches!(word.as_str(), "none" | "web"));
            self.tools = words.map(tool).collect::<Result<_, _>>()?;
        }
        self.prompt = front.body.trim().to_owned();
        if self.prompt.is_empty() {
            let fix = "write one, or delete the file to use the default";
            return Err(FileError::at(front.offset + 1, "there is no prompt", fix));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    fn load(file: &str) -> Result<Agent, FileError> {
        Agent::load(&MemoryFiles::default().with("agents/generator.md", file), Role::Generator)
    }

    #[test]
    fn a_bare_prompt_keeps_the_default_model_and_tools() {
        let (agent, default) =
            (load("Be brief.").unwrap(), Agent::load(&MemoryFiles::default(), Role::Generator).unwrap());
        assert_eq!(
            (agent.prompt.as_str(), agent.model, agent.tools),
            ("Be brief.", default.model, default.tools)
        );
    }

    #[test]
    fn a_coding_agents_names_are_understood_and_typos_are_not() {
        let agent = load("---\nModel: Haiku\ntools: WebSearch, Read\n---\nx").unwrap();
        assert_eq!(
            (agent.model, agent.tools),
            (ModelChoice::Tier(Tier::Cheap), vec![Tool::Search, Tool::Read])
        );
        let file_error = load("---\nname: g\ntools: serch\n---\nx").unwrap_err();
        assert_eq!(
            file_error.to_string(),
            "agents/generator.md:3: `serch` is not a tool; did you mean `search`?"
        );
    }
}
