//! The built-in profiles, one for each IDE, which are compiled in from `profiles/`.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use amr_base::{Error, SeatName, variable, words};
use amr_secretary::Route;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    agent::OnCall,
    hooks::Dialect,
    process::Process,
    screen::ScreenPatterns,
    setup::{ConfigFile, Probe},
    status::StatusFile,
    transcript::TranscriptFormat,
};

macro_rules! profiles {
    ($($id:literal,)+) => { &[$(($id, include_str!(concat!("../profiles/", $id, ".toml")))),+] };
}

/// The id and text of every profile. To add an IDE, write `profiles/ID.toml` and list its id here.
const SOURCES: &[(&str, &str)] = profiles![
    "codex",
    "claude",
    "gemini",
    "opencode",
    "copilot",
    "qwen",
    "cursor",
    "vscode",
    "windsurf",
    "antigravity",
    "kiro",
    "zed",
    "cline",
    "roo",
    "kilo",
    "openclaw",
];

/// Each profile is parsed when it is first needed, since most commands need only one.
static PROFILES: [OnceLock<Profile>; SOURCES.len()] = [const { OnceLock::new() }; SOURCES.len()];

/// Everything that AMR knows about one IDE.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub id: String,
    pub name: String,
    /// Other names that a person may call it by.
    #[serde(default)]
    aliases: Vec<String>,
    /// What its MCP `clientInfo.name` may begin with, in lower case.
    client_names: Vec<String>,
    /// A library's default name, which stands for this IDE only if one of its `applications` sends it.
    generic_client_name: Option<String>,
    /// For a terminal program, the names of its executables and scripts; the first starts it.
    #[serde(default)]
    pub programs: Vec<String>,
    /// For an editor or a service, the names of its main process.
    #[serde(default)]
    pub applications: Vec<String>,
    /// The values of `TERM_PROGRAM` in the terminals that its agent shares with the person.
    #[serde(default)]
    pub terminals: Vec<String>,
    /// Whether it is known to start a project's MCP servers in that project's folder.
    #[serde(default)]
    pub starts_server_in_project: bool,
    /// The key of a tool call's `_meta` that holds the conversation id.
    pub conversation_meta: Option<String>,
    /// The variable that gives its MCP server the conversation id.
    pub conversation_env: Option<String>,
    /// The variable that gives its shell tool the conversation id.
    pub shell_conversation_env: Option<String>,
    /// Variables that only its shell tool sets.
    #[serde(default)]
    pub shell_markers: Vec<String>,
    /// The argument that marks a daemon: one process that serves many windows, all with the
    /// environment of the first.
    shared_host_argument: Option<String>,
    /// The signs that it is installed: paths in the home folder, or programs on the PATH. A final
    /// `*` matches the rest of a name.
    pub(crate) signs: Vec<String>,
    /// The files that hold its instructions, hooks and permissions, at any depth in a project. A
    /// final `/` marks a folder.
    pub governed_by: Vec<String>,
    pub hooks: Option<Dialect>,
    /// The vendor's own way to wake an idle agent.
    pub wake: Option<Route>,
    pub inbox: Option<crate::inbox::InboxVariables>,
    /// The arguments with which it runs one turn with no screen, and exits.
    #[serde(default)]
    headless_arguments: Vec<String>,
    /// What its hooks see in their environment only while it has a screen.
    screen_variable: Option<Variable>,
    /// The size of the largest tool result that reaches its model whole, where that has been measured.
    pub result_bytes: Option<usize>,
    /// The variable that names the socket of the `ipc` route.
    pub socket_env: Option<String>,
    /// Its folder of personal settings, from the home folder. By default that is `.ID`.
    settings_folder: Option<String>,
    /// The variable that moves its personal settings.
    pub home_env: Option<String>,
    /// Where that folder is then, from the one that the variable names.
    #[serde(default)]
    moved_settings_folder: String,
    pub screen: Option<ScreenPatterns>,
    /// The `[gui]` table, which [`crate::gui`] parses together with the user's overrides.
    gui: Option<IgnoredAny>,
    pub(crate) status_file: Option<StatusFile>,
    /// The arguments that resume `{conversation}` headless with `{notice}`.
    #[serde(default)]
    pub resume: Vec<String>,
    /// The arguments that `amr run` adds.
    #[serde(default)]
    pub run_arguments: Vec<String>,
    pub drill: Option<Drill>,
    /// How its agent is started in the background, if it can be.
    pub on_call: Option<OnCall>,
    pub transcript: Option<TranscriptFormat>,
    /// The advice to show when it has no route to be woken by.
    pub no_route: Option<String>,
    /// What the user still has to do after `amr init`.
    pub after_init: Option<String>,
    /// The folder of a project in which it finds skills.
    pub(crate) skills: Option<String>,
    /// How it is asked whether it would load AMR's server.
    pub(crate) probe: Option<Probe>,
    pub(crate) config: Vec<ConfigFile>,
}

/// How `amr drill` runs one turn of it, with no screen and no change to the user's own settings.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drill {
    /// In these, `{prompt}` stands for the prompt and `{amr}` for amr's path as a JSON string.
    pub arguments: Vec<String>,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Variable {
    name: String,
    value: String,
}

impl Profile {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SOURCES.iter().filter_map(|(id, _)| Self::get(id))
    }

    pub fn get(id: &str) -> Option<&'static Self> {
        let index = SOURCES.iter().position(|(known, _)| *known == id)?;
        let parse =
            || toml_edit::de::from_str(SOURCES[index].1).expect("built-in profiles are tested");
        Some(PROFILES[index].get_or_init(parse))
    }

    pub(crate) fn source(id: &str) -> Option<&'static str> {
        SOURCES.iter().find(|(known, _)| *known == id).map(|(_, source)| *source)
    }

    pub fn has_gui(&self) -> bool {
        self.gui.is_some()
    }

    /// The profile that a person means by `given`: `claude`, `Claude Code` or `claude-code`.
    pub fn find(given: &str) -> Result<&'static Self, Error> {
        let is_given = |name: &str| words::is_same_keyword(name, given);
        let is_meant = |it: &&Self| {
            [&it.id, &it.name].into_iter().chain(&it.aliases).any(|name| is_given(name))
        };
        Self::all().find(is_meant).ok_or_else(|| {
            let remedy = words::suggest(given, Self::all().map(|profile| profile.id.as_str()));
            let remedy = format!("{remedy} `amr init --print` serves any other MCP client.");
            Error::new(format!("AMR has no profile for {}.", words::quoted(given)), remedy)
        })
    }

    /// Whether the process is this IDE, run directly or as an interpreter's script.
    pub fn runs_as(&self, process: &Process) -> bool {
        let arguments = process.arguments.iter().filter(|argument| !argument.starts_with('-'));
        let is_ours = |path: &String| {
            let path = Path::new(path);
            let stem = path.file_stem().unwrap_or_default();
            // An npm package may run a script with a plain name, such as `qwen-code/cli.js`.
            let package = path.parent().and_then(Path::file_name).unwrap_or_default();
            self.programs.iter().any(|program| {
                stem.eq_ignore_ascii_case(program) || (stem == "cli" && package == program.as_str())
            })
        };
        let is_interpreter = |path: &String| {
            Path::new(path).file_stem().is_some_and(|stem| stem == "node" || stem == "bun")
        };
        let depth = if process.arguments.first().is_some_and(is_interpreter) { 2 } else { 1 };
        is_ours(&process.name) || arguments.take(depth).any(is_ours)
    }

    pub fn any_runs_as(process: &Process) -> bool {
        Self::all().any(|profile| profile.runs_as(process))
    }

    /// Whether the process is this IDE, started to run one turn with no screen.
    pub fn is_started_headless(&self, process: &Process) -> bool {
        let mut arguments = process.arguments.iter();
        self.runs_as(process) && arguments.any(|word| self.headless_arguments.contains(word))
    }

    /// Whether the IDE runs with no screen, as a hook can tell. `process` is the one that started the hook.
    pub fn is_headless(&self, process: &Process) -> bool {
        let is_missing = |it: &Variable| env::var(&it.name).as_ref() != Ok(&it.value);
        self.is_started_headless(process) || self.screen_variable.as_ref().is_some_and(is_missing)
    }

    /// Whether another program shows the IDE's session, as an editor's panel does.
    pub fn is_embedded(&self, process: &Process) -> bool {
        let differs = |it: &Variable| env::var(&it.name).is_ok_and(|value| value != it.value);
        self.runs_as(process)
            && !self.is_started_headless(process)
            && self.screen_variable.as_ref().is_some_and(differs)
    }

    /// Resolves a path as a profile writes it. It is relative to the project, or after `~/` to the
    /// home folder, or after `{settings}/` to the IDE's personal settings. `{home}/` is the home
    /// folder unless the IDE's variable names another.
    pub(crate) fn locate(&self, home: &Path, project: &Path, path: &str) -> PathBuf {
        let moved = || self.home_env.as_deref().and_then(variable).map(PathBuf::from);
        let (mut located, rest) = match path.split_once('/') {
            Some(("~", rest)) => (home.to_owned(), rest),
            Some(("{home}", rest)) => (moved().unwrap_or_else(|| home.to_owned()), rest),
            Some(("{settings}", rest)) => (self.settings_folder(home, variable), rest),
            _ => (project.to_owned(), path),
        };
        located.extend(rest.split('/'));
        located
    }

    /// The IDE's own folder in the home folder, or wherever its variable has moved that.
    fn settings_folder(&self, home: &Path, variable: impl Fn(&str) -> Option<String>) -> PathBuf {
        let usual = self.settings_folder.clone().unwrap_or_else(|| format!(".{}", self.id));
        match self.home_env.as_deref().and_then(variable) {
            Some(moved) if !moved.is_empty() => Path::new(&moved).join(&self.moved_settings_folder),
            _ => usual.split('/').fold(home.to_owned(), |folder, name| folder.join(name)),
        }
    }

    /// The settings folder of a window whose environment is `variables`.
    pub(crate) fn settings_folder_in(
        &self,
        variables: &BTreeMap<String, String>,
    ) -> Option<PathBuf> {
        let home = variables.get("HOME").map(PathBuf::from).or_else(env::home_dir)?;
        Some(self.settings_folder(&home, |name| variables.get(name).cloned()))
    }

    /// Whether the process is a daemon that serves many of this IDE's windows.
    pub fn is_shared_host(&self, process: &Process) -> bool {
        self.shared_host_argument.as_ref().is_some_and(|it| process.arguments.contains(it))
    }
}

/// The id of the IDE that has started this server. It calls itself `client`, and runs as `parent`.
pub fn ide_of_window(client: &str, parent: Option<&Process>) -> String {
    let ide = ide_of_client(client);
    if Profile::get(&ide).is_some() {
        return crate::vscode::ide_behind(&ide).to_owned();
    }
    let is_its_process = |name: &String| parent.is_some_and(|parent| parent.is_named(name));
    let mut profiles =
        Profile::all().filter(|it| it.generic_client_name.as_deref() == Some(client));
    profiles.find(|it| it.applications.iter().any(is_its_process)).map_or(ide, |it| it.id.clone())
}

/// The id of the IDE that an MCP client's name stands for. An unknown client keeps its own name,
/// reduced to a valid seat name.
pub fn ide_of_client(client: &str) -> String {
    let client = client.to_ascii_lowercase();
    let fits = |name: &String| client.starts_with(name);
    if let Some(profile) = Profile::all().find(|profile| profile.client_names.iter().any(fits)) {
        return profile.id.clone();
    }
    let words = client.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut plain = words.collect::<Vec<_>>().join("-");
    plain.truncate(24);
    SeatName::parse(plain.trim_end_matches('-')).map_or_else(|_| "agent".to_owned(), String::from)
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
            ("Visual Studio Code", "vscode"),
            ("qwen-cli-mcp-client-amr", "qwen"),
            ("Roo Code", "roo"),
            ("@cline/core", "cline"),
            ("Q DEV CLI", "kiro"),
            ("github-copilot-developer", "copilot"),
            ("My Agent/2.0", "my-agent-2-0"),
            ("Director", "agent"),
            ("", "agent"),
        ] {
            assert_eq!(ide_of_client(client), ide);
        }
    }

    #[test]
    fn a_librarys_default_name_stands_for_an_ide_only_in_its_process() {
        let ide = |name: &str| {
            ide_of_window("rmcp", Some(&Process { name: name.into(), ..Process::default() }))
        };
        assert_eq!([ide("devin.exe"), ide("my-agent")], ["windsurf", "rmcp"]);
    }

    #[test]
    fn every_profile_file_is_registered_and_recognises_its_own_clients() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("profiles");
        for entry in std::fs::read_dir(folder).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let Some(id) = name.strip_suffix(".toml") else { continue };
            let profile = Profile::get(id).unwrap_or_else(|| panic!("add {id} to SOURCES"));
            assert_eq!(profile.id, id);
            for client in &profile.client_names {
                assert_eq!(ide_of_client(client), id);
            }
        }
    }

    #[test]
    fn a_process_that_only_mentions_an_ide_is_not_that_ide() {
        let runs_as_gemini = |name: &str, line: &str| {
            let arguments = line.split(' ').map(str::to_owned).collect();
            let process = Process { name: name.into(), arguments, ..Process::default() };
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
