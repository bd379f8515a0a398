//! The command lines that IDEs run, read without the grammar: building that would be a good part of their time.

use std::ffi::OsString;

use super::{Cli, Command, Global};

impl Cli {
    /// None for any other command line, and for anything that the grammar might refuse.
    pub fn if_usual(arguments: &[OsString]) -> Option<Self> {
        let words: Vec<&str> = arguments.iter().map(|word| word.to_str()).collect::<Option<_>>()?;
        let is_value = |word: &str| !word.is_empty() && !word.starts_with('-');
        let (mut project, mut seat, mut if_connected) = (None, None, None);
        let command = match words[..] {
            ["hook", ide] if is_value(ide) => {
                Command::Hook { ide: ide.into(), event: None, wait: false }
            }
            ["mcp", ref options @ ..] => {
                for pair in options.chunks(2) {
                    let (option, value) = match *pair {
                        ["--project", value] => (&mut project, value),
                        ["--seat", value] => (&mut seat, value),
                        ["--if-connected", value] => (&mut if_connected, value),
                        _ => return None,
                    };
                    if !is_value(value) || option.replace(value.to_owned()).is_some() {
                        return None;
                    }
                }
                Command::Mcp { seat, if_connected }
            }
            _ => return None,
        };
        let project = project.as_deref().unwrap_or(".").into();
        Some(Self { command, global: Global { json: false, yes: false, project } })
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn it_reads_a_line_as_the_grammar_does_or_not_at_all() {
        for (line, is_usual) in [
            ("hook claude", true),
            ("mcp", true),
            ("mcp --if-connected cursor --project /a/b", true),
            ("mcp --seat openclaw --project ../a", true),
            ("hook --help", false),
            ("hook claude --wait", false),
            ("mcp --help", false),
            ("mcp --seat", false),
            ("mcp --seat --json", false),
            ("mcp --seat a --seat b", false),
            ("mcp --project ", false),
            ("status", false),
        ] {
            let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            let parsed = Cli::try_parse_from(["amr".into()].iter().chain(&words)).ok();
            let (read, expected) = (Cli::if_usual(&words), parsed.filter(|_| is_usual));
            assert_eq!(read.is_some(), is_usual, "{line}");
            assert_eq!(format!("{read:?}"), format!("{expected:?}"), "{line}");
        }
    }
}
