//! Names for the columns of an exported model, which every reader of MPS and LP files accepts.

use rustc_hash::FxHashSet;

/// CPLEX and Gurobi take 255 characters. The rest is room for a suffix.
const LONGEST: usize = 230;

/// Letters, digits and `.,()` stay, any other ASCII character becomes `_`, and the rest is written as `%` and its code.
fn portable(name: &str) -> String {
    let mut portable = String::with_capacity(name.len());
    for character in name.chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '.' | ',' | '(' | ')' => portable.push(character),
            _ if character.is_ascii() => portable.push('_'),
            _ => portable.push_str(&format!("%{:04X}", u32::from(character))),
        }
    }
    portable.truncate(LONGEST);
    portable
}

/// A name that is empty, or taken by an earlier column, gets `#` and the number of its column.
pub fn distinct(names: &[String]) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let distinct = |(column, name): (usize, &String)| match portable(name) {
        name if name.is_empty() => format!("column#{column}"),
        name if taken.insert(name.clone()) => name,
        name => format!("{name}#{column}"),
    };
    names.iter().enumerate().map(distinct).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_portable_and_stay_apart() {
        let names = ["run(a b,n)", "run(a-b,n)", "", "run(é,n)", &"x".repeat(300), &"x".repeat(301)].map(String::from);
        let found = distinct(&names);
        assert_eq!(found[..4], ["run(a_b,n)", "run(a_b,n)#1", "column#2", "run(%00E9,n)"]);
        assert!(found[4] != found[5] && found[5].len() <= 255);
    }
}
