//! Regions as SQL conditions. Equal sets give equal text, and the text reads back as the same set.

use sqlparser::keywords::ALL_KEYWORDS;

use super::ids::RegionId;
use super::region::{EMPTY, FULL, Regions};
use super::stream::{Domain, Position, Stream, real_at};

/// Whether SQL can read `name` only as a name.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && ALL_KEYWORDS.binary_search(&name.to_ascii_uppercase().as_str()).is_err()
}

fn joined(parts: Vec<String>, word: &str) -> String {
    let wrap = |part: &String| {
        if parts.len() > 1 && word == " OR " && part.contains(" AND ") { format!("({part})") } else { part.clone() }
    };
    parts.iter().map(wrap).collect::<Vec<_>>().join(word)
}

fn within(name: &str, domain: &Domain, runs: &[(Position, Position)]) -> Vec<String> {
    let (first, last) = domain.span();
    let run = |&(start, end): &(Position, Position)| {
        let is_real = matches!(domain, Domain::Real { .. });
        // On the reals an odd position is the open gap after a value.
        let (low, high) = ((is_real && start % 2 != 0), (is_real && end % 2 == 0));
        let value =
            |position: Position| if is_real { format!("{:?}", real_at(position)) } else { position.to_string() };
        if end == start + 1 && !low {
            return format!("{name} = {}", value(start));
        }
        let lower = (start > first).then(|| format!("{name} {} {}", if low { ">" } else { ">=" }, value(start)));
        let upper = (end < last)
            .then(|| if high { format!("{name} < {}", value(end)) } else { format!("{name} <= {}", value(end - 1)) });
        joined(lower.into_iter().chain(upper).collect(), " AND ")
    };
    let Domain::Text { values, .. } = domain else { return runs.iter().map(run).collect() };
    let listed: Vec<_> = runs
        .iter()
        .flat_map(|run| &values[run.0 as usize..run.1 as usize])
        .map(|it| format!("'{}'", it.replace('\'', "''")))
        .collect();
    vec![if let [only] = &listed[..] {
        format!("{name} = {only}")
    } else {
        format!("{name} IN ({})", listed.join(", "))
    }]
}

/// The alternatives whose OR is `region`, or `None` once their text passes `budget` bytes.
fn alternatives(stream: &Stream, regions: &Regions, region: RegionId, budget: &mut usize) -> Option<Vec<String>> {
    let Some((attribute, _)) = regions.fork(region) else {
        return Some(vec![if region == FULL { "TRUE" } else { "FALSE" }.into()]);
    };
    let name = &stream.attributes[attribute].name;
    let name = if is_plain_name(name) { name.clone() } else { format!("`{}`", name.replace('`', "``")) };
    let mut by_rest: Vec<(RegionId, Vec<(Position, Position)>)> = Vec::new();
    for (start, end, rest) in regions.stretches(region).filter(|stretch| stretch.2 != EMPTY) {
        match by_rest.iter_mut().find(|group| group.0 == rest) {
            Some(group) => group.1.push((start, end)),
            None => by_rest.push((rest, vec![(start, end)])),
        }
    }
    let grouped =
        |parts: Vec<String>| if parts.len() > 1 { format!("({})", joined(parts, " OR ")) } else { parts.concat() };
    let mut found = Vec::new();
    for (rest, runs) in by_rest {
        let here = within(&name, regions.domain(attribute), &runs);
        *budget = budget.checked_sub(here.iter().map(String::len).sum())?;
        match rest {
            FULL => found.extend(here),
            _ => found.push(format!("{} AND {}", grouped(here), grouped(alternatives(stream, regions, rest, budget)?))),
        }
    }
    Some(found)
}

/// `None` if the text would be longer than 4 MB, as it can be for a diagram that shares many parts.
pub fn to_sql(stream: &Stream, regions: &Regions, region: RegionId) -> Option<String> {
    alternatives(stream, regions, region, &mut 4_000_000).map(|parts| joined(parts, " OR "))
}
