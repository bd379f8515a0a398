use std::{path::Path, sync::LazyLock};

use amr_secretary::{Refusal, State, words};
use serde::Deserialize;

use crate::{process::Process, setup::ConfigFile};

const SOURCES: [&str; 3] = [
    include_str!("../profiles/codex.toml"),
    include_str!("../profiles/claude.toml"),
    include_str!("../profiles/gemini.toml"),
];

static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    let parse = |source| toml_edit::de::from_str(source).expect("built-in profiles are tested");
    SOURCES.into_iter().map(parse).collect()
});

/// Everything that AMR knows about one IDE.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub id: String,
    pub name: String,
    /// How its MCP `clientInfo.name` begins.
    client_names: Vec<String>,
    /// The names of its executables and scripts.
    pub programs: Vec<String>,
    /// The key of a tool call's `_meta` that holds the conversation id.
    pub conversation_meta: Option<String>,
    /// The variable that gives its MCP server the conversation id.
    pub conversation_env: Option<String>,
    /// The variable that gives its shell tool the conversation id.
    pub shell_conversation_env: Option<String>,
    /// Variables that only its shell tool sets.
    pub shell_markers: Vec<String>,
    /// With this argument, one process serves many windows with the first one's environment.
    shared_host_argument: Option<String>,
    /// What the user still has to do after `amr init`.
    pub after_init: String,
    pub(crate) config: Vec<ConfigFile>,
}

impl Profile {
    pub fn all() -> &'static [Self] {
        &PROFILES
    }

    pub fn get(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|profile| profile.id == id)
    }

    /// The profile that a person means by `given`: `claude`, `Claude Code` or `claude-code`.
    pub fn find(given: &str) -> Result<&'static Self, Refusal> {
        let wanted = words::keyword(given);
        let fits = |profile: &&Self| {
            [&profile.id, &profile.name].iter().any(|name| words::keyword(name) == wanted)
        };
        Self::all().iter().find(fits).ok_or_else(|| {
            let remedy =
                words::suggest(given, Self::all().iter().map(|profile| profile.id.as_str()));
            let remedy = format!("{remedy} `amr init --print` serves any other MCP client.");
            Refusal::new(format!("AMR has no profile for {}.", words::quoted(given)), remedy)
        })
    }

    /// Whether the process is this IDE, run directly or as an interpreter's script.
    pub fn runs_as(&self, process: &Process) -> bool {
        let arguments = process.arguments.iter().filter(|argument| !argument.starts_with('-'));
        let is_ours = |path: &String| {
            let stem = Path::new(path).file_stem().unwrap_or_default();
            self.programs.iter().any(|program| stem.eq_ignore_ascii_case(program))
        };
        let is_interpreter = |path: &String| {
            Path::new(path).file_stem().is_some_and(|stem| stem == "node" || stem == "bun")
        };
        let depth = if process.arguments.first().is_some_and(is_interpreter) { 2 } else { 1 };
        is_ours(&process.name) || arguments.take(depth).any(is_ours)
    }

    pub fn is_shared_host(&self, process: &Process) -> bool {
        self.shared_host_argument
            .as_ref()
            .is_some_and(|argument| process.arguments.contains(argument))
    }
}

/// The IDE behind an MCP client's name. An unknown client keeps its own name, made plain.
pub fn ide_of_client(client: &str) -> String {
    let client = client.to_ascii_lowercase();
    let known =
        |profile: &&Profile| profile.client_names.iter().any(|name| client.starts_with(name));
    if let Some(profile) = Profile::all().iter().find(known) {
        return profile.id.clone();
    }
    let words = client.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut plain = words.collect::<Vec<_>>().join("-");
    plain.truncate(24);
    State::seat_name(plain.trim_end_matches('-')).unwrap_or_else(|_| "agent".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_recognised_by_the_names_that_they_send() {
        for (client, ide) in [
            ("codex-mcp-client", "codex"),
            ("claude-code", "claude"),
            ("gemini-cli-mcp-client", "gemini"),
            ("My Agent/2.0", "my-agent-2-0"),
            ("Director", "agent"),
            ("", "agent"),
        ] {
            assert_eq!(ide_of_client(client), ide);
        }
    }

    #[test]
    fn a_process_that_only_mentions_an_ide_is_not_that_ide() {
        let runs_as_gemini = |name: &str, line: &str| {
            let arguments = line.split(' ').map(str::to_owned).collect();
            let process = Process { id: Default::default(), name: name.into(), arguments };
            Profile::get("gemini").unwrap().runs_as(&process)
        };
        assert!(runs_as_gemini(
            "node",
            "/usr/bin/node --max-old-space-size=9 /opt/bin/gemini -p hi"
        ));
        assert!(runs_as_gemini("gemini.exe", "gemini.exe"));
        assert!(!runs_as_gemini("pytest", "pytest gemini.py"));
        assert!(!runs_as_gemini("node", "node run.js gemini"));
    }
}
