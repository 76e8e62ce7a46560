//! Families of project queries on one stream.

use super::Draft;
use crate::algo::random::Random;
use crate::error::InputError;
use crate::format::document::{AttributeDoc, StreamDoc};

fn build(
    draft: &mut Draft,
    attributes: usize,
    mut choose: impl FnMut(&mut Random) -> Vec<usize>,
) -> Result<(), InputError> {
    let sites = draft.sites(draft.size)?;
    let random = &mut draft.random;
    let columns = (0..attributes)
        .map(|at| AttributeDoc::new(format!("a{at}"), *random.pick(&[1.0, 4.0, 4.0, 8.0, 32.0])))
        .collect();
    draft.doc.streams = vec![StreamDoc {
        name: "S".into(),
        source: sites.pick(random),
        rate: 100.0,
        window: None,
        attributes: columns,
    }];
    draft.add_demands(sites, (draft.knobs.views.unwrap_or(0), draft.size), |random| {
        let names: Vec<_> = choose(random).into_iter().map(|at| format!("a{at}")).collect();
        format!("SELECT {} FROM S", names.join(", "))
    });
    Ok(())
}

/// A query asks for up to `overlap` of the attributes.
pub fn uniform(draft: &mut Draft) -> Result<(), InputError> {
    let attributes = draft.knobs.attributes.unwrap_or(16);
    let most = ((draft.knobs.overlap.unwrap_or(1.0) * attributes as f64).ceil() as usize).max(1);
    build(draft, attributes, |random| {
        let count = random.between(1, most);
        random.sample(attributes, count)
    })
}

/// A query asks for up to half of the attributes. The k-th is drawn with weight k^(−3 × `overlap`).
pub fn skewed(draft: &mut Draft) -> Result<(), InputError> {
    let (attributes, exponent) = (draft.knobs.attributes.unwrap_or(12), 3.0 * draft.knobs.overlap.unwrap_or(0.4));
    let popularity: Vec<_> = (1..=attributes).map(|rank| libm::pow(rank as f64, -exponent)).collect();
    build(draft, attributes, |random| {
        let mut weights = popularity.clone();
        for _ in 0..random.between(1, attributes.div_ceil(2)) {
            let drawn = random.weighted(&weights);
            weights[drawn] = 0.0;
        }
        (0..attributes).filter(|&at| weights[at] == 0.0).collect()
    })
}
