//! The pinned vendor CLIs, each set up as a user's would be, but against a scripted model.

use std::{env, path::PathBuf, process::Command};

use amr_testkit::Scratch;
use serde_json::json;

use crate::{Model, Step, Wire, installed};

const DUMMY_KEY: &str = "dummy-key-for-a-scripted-model";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Codex,
    Claude,
    Gemini,
}

/// A vendor's CLI with its model.
pub struct Agent {
    pub vendor: Vendor,
    pub model: Model,
}

impl Vendor {
    pub const MAIN: [Self; 3] = [Self::Codex, Self::Claude, Self::Gemini];

    pub fn id(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Gemini => "gemini",
        }
    }

    fn program(self) -> PathBuf {
        let arch = if env::consts::ARCH == "aarch64" { "arm64" } else { "x64" };
        installed("AMR_E2E_PACKAGES").join(match self {
            Self::Claude => format!("@anthropic-ai/claude-code-linux-{arch}/claude"),
            Self::Codex | Self::Gemini => format!(".bin/{}", self.id()),
        })
    }

    /// Writes the settings of a user who has signed in and trusted the project, and no more.
    pub fn sign_in(self, scratch: &Scratch) {
        let project = scratch.project.to_str().unwrap();
        let at_home = |path: &str, content: String| scratch.write(scratch.home.join(path), content);
        match self {
            Self::Codex => at_home(
                ".codex/config.toml",
                format!(
                    "check_for_update_on_startup = false\n\
                     [analytics]\nenabled = false\n\
                     [feedback]\nenabled = false\n\
                     [features]\ndaemon_updates = false\nplugins = false\napps = false\n\
                     [projects.{project:?}]\ntrust_level = \"trusted\"\n"
                ),
            ),
            Self::Claude => {
                let state = json!({
                    "hasCompletedOnboarding": true,
                    "customApiKeyResponses": { "approved": [DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": [] },
                    "projects": { project: { "hasTrustDialogAccepted": true } },
                });
                at_home(".claude.json", state.to_string())
            }
            Self::Gemini => {
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                    "privacy": { "usageStatisticsEnabled": false },
                    "telemetry": { "enabled": false },
                    "model": { "name": "gemini-2.5-pro" },
                });
                at_home(
                    ".gemini/trustedFolders.json",
                    json!({ project: "TRUST_FOLDER" }).to_string(),
                );
                at_home(".gemini/settings.json", format!("{settings:#}\n"))
            }
        };
    }

    pub fn with_script(self, script: impl FnMut(&str) -> Step + Send + 'static) -> Agent {
        let wire = match self {
            Self::Codex => Wire::OpenAiResponses,
            Self::Claude => Wire::AnthropicMessages,
            Self::Gemini => Wire::GeminiContent,
        };
        Agent { vendor: self, model: Model::start(wire, script) }
    }

    /// An agent that takes these steps, then ends its turn.
    pub fn with_steps(self, steps: impl IntoIterator<Item = Step>) -> Agent {
        let mut steps = steps.into_iter().collect::<Vec<_>>().into_iter();
        self.with_script(move |_| steps.next().unwrap_or(Step::Say("Done.")))
    }
}

impl Agent {
    /// The CLI with no arguments of the test's. As from a desktop, `amr` is not on its PATH.
    pub fn command(&self, scratch: &Scratch) -> Command {
        let mut command = scratch.command(self.vendor.program());
        let path = format!("{}:/usr/bin:/bin", installed("AMR_E2E_NODE").display());
        command.env("PATH", path).env("LANG", "C.UTF-8");
        let url = &self.model.url;
        match self.vendor {
            Vendor::Codex => {
                let provider = format!(
                    "model_providers.scripted = {{ name = \"scripted\", base_url = \"{url}/v1\", env_key = \"DUMMY_KEY\", wire_api = \"responses\" }}"
                );
                command.env("DUMMY_KEY", DUMMY_KEY).args([
                    "-c",
                    "model_provider=scripted",
                    "-c",
                    &provider,
                ]);
            }
            Vendor::Claude => {
                command.env("ANTHROPIC_BASE_URL", url).env("ANTHROPIC_API_KEY", DUMMY_KEY);
                for quiet in [
                    "DISABLE_AUTOUPDATER",
                    "DISABLE_TELEMETRY",
                    "DISABLE_ERROR_REPORTING",
                    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
                ] {
                    command.env(quiet, "1");
                }
            }
            Vendor::Gemini => {
                _ = command.env("GOOGLE_GEMINI_BASE_URL", url).env("GEMINI_API_KEY", DUMMY_KEY)
            }
        }
        command
    }

    /// One turn, with no screen and no permission beyond what `amr init` gave.
    pub fn headless(&self, scratch: &Scratch, prompt: &str) -> Command {
        let mut command = self.command(scratch);
        command.args(match self.vendor {
            Vendor::Codex => ["exec", prompt],
            Vendor::Claude | Vendor::Gemini => ["-p", prompt],
        });
        command
    }
}
