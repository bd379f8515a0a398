//! The `automation` of `amr.yaml`: what an arrival sets off.

use regex_lite::Regex;

use super::{
    Arrival, Bridge, Commands,
    settings::{is_of_kind, is_same_name, read_addresses, read_name},
};
use crate::{
    Period,
    settings::shapes::{CONVENE, RULE, WHEN},
    words,
    yaml::{Mistake, Node},
};

const BLANKS: [&str; 5] = ["{number}", "{bridge}", "{kind}", "{author}", "{title}"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rule {
    pub name: String,
    when: When,
    pub cooldown: Option<Period>,
    /// Once it matches, later rules are not tried.
    pub last: bool,
    pub(crate) deliver_to: Vec<String>,
    pub(crate) relay_to: Vec<String>,
    pub(crate) task: Option<String>,
    pub(crate) convene: Option<Convene>,
    pub(crate) run: Option<Vec<String>>,
}

/// All that are given must hold; of each list, any one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct When {
    bridge: Vec<String>,
    kind: Vec<String>,
    author: Vec<String>,
    mention: Vec<String>,
    keyword: Vec<String>,
    regex: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Convene {
    pub topic: String,
    pub rules: Option<String>,
    pub with: Vec<String>,
    pub post_minutes: bool,
}

impl Rule {
    pub(crate) fn read_all(
        node: &Node,
        bridges: &[Bridge],
        commands: &Commands,
    ) -> Result<Vec<Self>, Mistake> {
        let mut rules: Vec<Self> = Vec::new();
        for node in node.items() {
            let rule = Self::read(node, bridges, commands)?;
            if rules.iter().any(|other| other.name == rule.name) {
                let cause = format!("Two rules are named {}.", rule.name);
                return Err(node.mistake(cause, "Give each a name of its own."));
            }
            rules.push(rule);
        }
        Ok(rules)
    }

    fn read(node: &Node, bridges: &[Bridge], commands: &Commands) -> Result<Self, Mistake> {
        let fields = node.fields(&RULE)?;
        let outlet = |node: &Node| {
            let bridge = find_bridge(node, bridges)?;
            bridge.require_outlet(node).map(|()| bridge.name.clone())
        };
        let rule = Self {
            name: read_name(fields.require("name")?, "rule")?,
            when: When::read(fields.require("when")?, bridges)?,
            cooldown: fields.read("cooldown", Node::period)?,
            last: fields.read("last", Node::flag)?.unwrap_or(false),
            deliver_to: fields.read("deliver_to", read_addresses)?.unwrap_or_default(),
            relay_to: fields
                .read("relay_to", |node| node.items().iter().map(outlet).collect())?
                .unwrap_or_default(),
            task: fields.read("task", read_template)?,
            convene: fields.read("convene", Convene::read)?,
            run: fields.read("run", |node| read_command(node, commands))?,
        };
        if rule.deeds().is_empty() && !rule.last {
            let remedy = "Give it `deliver_to`, `relay_to`, `task`, `convene` or `run`.";
            return Err(node.mistake(format!("The rule {} does nothing.", rule.name), remedy));
        }
        Ok(rule)
    }

    pub fn matches(&self, bridge: &str, arrival: &Arrival) -> bool {
        let (when, text) = (&self.when, arrival.text.to_lowercase());
        let any = |list: &[String], holds: &dyn Fn(&str) -> bool| {
            list.is_empty() || list.iter().any(|it| holds(it))
        };
        any(&when.bridge, &|name| name == bridge)
            && any(&when.kind, &|kind| is_of_kind(&arrival.kind, &[kind]))
            && any(&when.author, &|author| is_same_name(author, &arrival.author))
            && any(&when.mention, &|name| {
                has_word(&text, &format!("@{}", words::plain_name(name)), "_-")
            })
            && any(&when.keyword, &|word| has_word(&text, &word.to_lowercase(), "_"))
            && any(&when.regex, &|regex| {
                Regex::new(regex).is_ok_and(|it| it.is_match(&arrival.text))
            })
    }

    /// What it does, a clause each.
    pub(crate) fn deeds(&self) -> Vec<String> {
        let to = |verb: &str, names: &[String]| {
            (!names.is_empty()).then(|| format!("{verb} to {}", names.join(" ")))
        };
        let convene = self.convene.as_ref().map(|convene| {
            format!(
                "convene a meeting{}",
                if convene.post_minutes { " and post its approved minutes" } else { "" }
            )
        });
        let task = self.task.as_ref().map(|_| "add a task".to_owned());
        let run = self.run.as_ref().map(|command| format!("run {command:?}"));
        [to("deliver", &self.deliver_to), to("relay", &self.relay_to), task, convene, run]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Fills a template in one pass, so that an outsider's title cannot bring blanks of its own.
pub(crate) fn fill(template: &str, bridge: &str, arrival: &Arrival) -> String {
    let number = arrival.number.map(|number| number.to_string()).unwrap_or_default();
    let title =
        words::gist(if arrival.title.is_empty() { &arrival.text } else { &arrival.title }, 100);
    let values = [number, bridge.to_owned(), arrival.plain_kind(), arrival.plain_author(), title];
    let fill_part = |part: &str| {
        let found = BLANKS
            .iter()
            .zip(&values)
            .find_map(|(blank, value)| Some((part.strip_suffix(blank)?, value)));
        found.map_or(part.to_owned(), |(before, value)| format!("{before}{value}"))
    };
    template.split_inclusive('}').map(fill_part).collect()
}

/// Where words are written without spaces, any part of the text is one.
fn has_word(text: &str, word: &str, joiners: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || joiners.contains(c);
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

impl When {
    fn read(node: &Node, bridges: &[Bridge]) -> Result<Self, Mistake> {
        let fields = node.fields(&WHEN)?;
        let items = |key: &str| match fields.get(key) {
            Some(list)
                if list.items().is_empty()
                    || list.items().iter().any(|it| it.text().is_ok_and(str::is_empty)) =>
            {
                Err(list.mistake(
                    format!("An empty `{key}` would match everything."),
                    "Fill it, or remove the key.",
                ))
            }
            list => Ok(list.map_or(&[][..], Node::items)),
        };
        let texts = |key: &str| {
            items(key).and(fields.read(key, Node::texts)).map(Option::unwrap_or_default)
        };
        for node in items("regex")? {
            Regex::new(node.text()?).map_err(|error| {
                node.mistake(
                    format!("This is no regular expression: {error}."),
                    "Mend it, in single quotes.",
                )
            })?;
        }
        let named =
            items("bridge")?.iter().map(|node| Ok(find_bridge(node, bridges)?.name.clone()));
        Ok(Self {
            bridge: named.collect::<Result<_, Mistake>>()?,
            kind: texts("kind")?,
            author: texts("author")?,
            mention: texts("mention")?,
            keyword: texts("keyword")?,
            regex: texts("regex")?,
        })
    }
}

impl Convene {
    fn read(node: &Node) -> Result<Self, Mistake> {
        let fields = node.fields(&CONVENE)?;
        Ok(Self {
            topic: fields.read("topic", read_template)?.unwrap_or("{title}".into()),
            rules: fields.read("rules", |node| node.text().map(str::to_owned))?,
            with: fields.read("with", read_addresses)?.unwrap_or_default(),
            post_minutes: fields.read("post_minutes", Node::flag)?.unwrap_or(false),
        })
    }
}

fn find_bridge<'a>(node: &Node, bridges: &'a [Bridge]) -> Result<&'a Bridge, Mistake> {
    let name = words::plain_name(node.text()?);
    bridges.iter().find(|bridge| bridge.name == name).ok_or_else(|| {
        let remedy = words::suggest(&name, bridges.iter().map(|bridge| bridge.name.as_str()));
        node.mistake(format!("No bridge is named {}.", words::quoted(&name)), remedy)
    })
}

fn read_template(node: &Node) -> Result<String, Mistake> {
    let template = node.text()?;
    if template.is_empty()
        || BLANKS.iter().fold(template.to_owned(), |rest, it| rest.replace(it, "")).contains('{')
    {
        return Err(node.mistake(
            "This is empty, or has an unknown blank.",
            format!("It may have {}.", BLANKS.join(", ")),
        ));
    }
    Ok(template.to_owned())
}

fn read_command(node: &Node, commands: &Commands) -> Result<Vec<String>, Mistake> {
    let command = node.command("[cargo, test]")?;
    if command.iter().any(|word| BLANKS[1..].iter().any(|blank| word.contains(blank))) {
        let remedy =
            "Only {number} can. The command finds the rest in the file that AMR_EVENT names.";
        return Err(node.mistake("Outside text cannot be an argument.", remedy));
    }
    let sample: Vec<String> = command.iter().map(|word| word.replace(BLANKS[0], "1")).collect();
    commands.require_allowed(&sample).map_err(|_| {
        node.mistake("This command is not on the allowlist.", "Add it to `commands.allow`.")
    })?;
    Ok(command)
}
