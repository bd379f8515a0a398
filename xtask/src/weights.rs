//! Learns the weights by which the secretary tells courtesy from substance: logistic regression
//! over the clauses of `crates/secretary/language/sentences`.

use std::{collections::BTreeMap, fs};

use amr_secretary::language::{UNIT, features_by_clause};
use anyhow::{Result, bail};

use crate::workspace;

/// The seats that the sentences name.
const NAMES: [&str; 4] = ["codex", "claude", "gemini", "cursor"];
const ROUNDS: usize = 12;
const STEP: f64 = 0.25;
const SHRINKAGE: f64 = 0.3;

type Weights = BTreeMap<u32, f64>;
/// Features, and whether they are courtesy.
type Example = (Vec<u32>, bool);

pub fn learn() -> Result<()> {
    let folder = workspace().join("crates/secretary/language");
    let mut files = fs::read_dir(folder.join("sentences"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.sort();
    let mut sentences = Vec::new();
    for file in files {
        for line in fs::read_to_string(&file)?.lines() {
            let Some((label @ ("A" | "S"), text)) = line.split_once(' ') else {
                bail!("{}: no label on {line:?}", file.display())
            };
            sentences.push((features_by_clause(text, &NAMES), label == "A"));
        }
    }
    let whole = |(clauses, is_courtesy): &(Vec<Vec<u32>>, bool)| (clauses.concat(), *is_courtesy);
    let first = fit(sentences.iter().map(whole).collect());
    // Every clause of a courtesy is one. Of the rest, the first fit says which clause has the substance.
    let mut examples: Vec<Example> =
        sentences.iter().filter(|(clauses, _)| clauses.len() > 1).map(whole).collect();
    for (clauses, is_courtesy) in sentences {
        let weightiest =
            clauses.iter().min_by(|a, b| score(&first, a).total_cmp(&score(&first, b))).cloned();
        let taken = if is_courtesy { clauses } else { weightiest.into_iter().collect() };
        examples.extend(taken.into_iter().map(|clause| (clause, is_courtesy)));
    }
    let entries = fit(examples)
        .into_iter()
        .map(|(key, weight)| (key, (weight * f64::from(UNIT)).round() as i8));
    let table: Vec<u8> = entries
        .flat_map(|(key, weight)| (key << 8 | u32::from(weight.cast_unsigned())).to_be_bytes())
        .collect();
    println!("{} weights", table.len() / 4);
    Ok(fs::write(folder.join("weights.bin"), table)?)
}

fn score(weights: &Weights, features: &[u32]) -> f64 {
    features.iter().filter_map(|feature| weights.get(feature)).sum()
}

/// By AdaGrad. A feature that is much commoner on one side is let grow further.
fn fit(mut examples: Vec<Example>) -> Weights {
    #[derive(Default)]
    struct Cell {
        seen: [f64; 2],
        weight: f64,
        effort: f64,
    }
    let mut cells: BTreeMap<u32, Cell> = BTreeMap::new();
    for (features, is_courtesy) in &examples {
        features.iter().for_each(|feature| {
            cells.entry(*feature).or_default().seen[usize::from(*is_courtesy)] += 1.0
        });
    }
    let mut order = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        order.shuffle(&mut examples);
        for (features, is_courtesy) in &examples {
            let sum: f64 = features.iter().map(|feature| cells[feature].weight).sum();
            let error = f64::from(u8::from(*is_courtesy)) - 1.0 / (1.0 + (-sum).exp());
            for feature in features {
                let cell = cells.entry(*feature).or_default();
                let leaning = 0.2 + 0.8 * ((cell.seen[1] + 0.5) / (cell.seen[0] + 0.5)).ln().abs();
                let slope = error
                    - SHRINKAGE * cell.weight / (leaning * leaning * (cell.seen[0] + cell.seen[1]));
                cell.effort += slope * slope;
                cell.weight += STEP * slope / (cell.effort + 0.01).sqrt();
            }
        }
    }
    cells.into_iter().map(|(key, cell)| (key, cell.weight)).collect()
}
