//! The project, select and join problems as programs. All their vertices lie in one layer.

use rustc_hash::FxHashMap;

use super::forests::{Cargo, Distances, Forests, attribute_forests, cells_of};
use super::program::{Combine, Program, Vertex};
use super::recurrences::{Recurrence, links_of};
use crate::algo::bits;
use crate::algo::cover::SetCover;
use crate::error::InputError;
use crate::model::ids::NodeId;
use crate::model::needs::{Need, Supply};
use crate::model::plan::Provider;
use crate::model::region::EMPTY;
use crate::model::units::Latency;
use crate::problem::{Instance, Problem};

const NO_DEADLINE: f64 = f64::INFINITY;

/// A vertex for each receiver, and a choice for each feed. Only a limit on changes makes this worth while.
pub fn add_forests(program: &mut Program, instance: &Instance, problem: Problem) -> Result<(), InputError> {
    let forests = Forests::new(instance, problem)?;
    for forest in &forests.list {
        let first = program.vertices(forest.receivers, 0);
        for (receiving, receiver) in forest.members[..forest.receivers].iter().enumerate() {
            program.make_room(forest.members.len())?;
            let head = first + receiving as Vertex;
            program.goal(head, NO_DEADLINE);
            for (sending, cost) in forests.feeds_into(forest, receiving) {
                let feed = program.choice(cost);
                let tail = (sending < forest.receivers).then_some(first + sending as Vertex);
                program.arc(head, tail.as_slice(), Some(feed));
                let sender = forest.members[sending];
                match (forest.cargo, receiver.provider) {
                    (Cargo::Attribute(column), _) => {
                        program.supply(Need::Attribute(column, receiver.node), Supply::Sender(sender.node), feed);
                    }
                    (Cargo::Result(_), Provider::Query(query)) => {
                        program.supply(Need::Query(query), Supply::Provider(sender.provider), feed);
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// For each attribute, a vertex for each node and a choice for each link.
pub fn add_relays(program: &mut Program, instance: &Instance) -> Result<(), InputError> {
    let links = links_of(instance)?;
    for forest in attribute_forests(instance, instance.holdings(Problem::ProjectRelayed)?) {
        let Cargo::Attribute(column) = forest.cargo else { continue };
        let bandwidth = instance.streams[column.stream].attribute_bandwidth(column.attribute);
        program.make_room(instance.network.len() + links.len())?;
        let first = program.vertices(instance.network.len(), 0);
        let (askers, holders) = forest.members.split_at(forest.receivers);
        for asker in askers {
            program.goal(first + asker.node.0, NO_DEADLINE);
        }
        for holder in holders {
            program.arc(first + holder.node.0, &[], None);
        }
        for link in &links {
            let send = program.choice((bandwidth * Latency(link.length)).0);
            program.arc(first + link.to, &[first + link.from], Some(send));
        }
    }
    Ok(())
}

/// A query needs each of its cells, and a cell needs the piece of a provider that holds it and is served itself.
pub fn add_pieces(program: &mut Program, instance: &Instance) -> Result<(), InputError> {
    let holdings = instance.holdings(Problem::SelectComposable)?;
    let distances = Distances::new(&instance.network);
    let first = program.vertices(instance.queries.len(), 0);
    for query in instance.query_ids() {
        let wanted = holdings.wanted(query);
        let at = instance.queries[query].at;
        program.goal(first + query.0, NO_DEADLINE);
        if !instance.network.available[at] {
            continue;
        }
        let distances = distances.to(at);
        let mut providers = Vec::new();
        let mut pieces = Vec::new();
        for provider in holdings.providers(wanted.stream).filter(|&it| it != Provider::Query(query)) {
            let distance = distances[instance.node_of(provider, wanted.stream)];
            if let Some(bandwidth) = holdings.piece(holdings.held(provider, wanted.stream), wanted)
                && distance.has_path()
            {
                let piece = program.choice((bandwidth * distance).0);
                program.supply(Need::Query(query), Supply::Provider(provider), piece);
                providers.push(provider);
                pieces.push(piece);
            }
        }
        let mut needs = Vec::new();
        if wanted.region != EMPTY {
            let cells = cells_of(holdings, wanted.stream, wanted.region, &providers)?;
            // To drop a cell loses no plan, whichever are dropped.
            let holders = cells.into_iter().map(|cell| cell.holders).collect();
            for holders in SetCover::without_implied_rows(holders, providers.len()) {
                program.make_room(holders.len())?;
                let cell = program.vertices(1, 0);
                needs.push(cell);
                for place in holders.into_iter().map(|place| place as usize) {
                    let tail = providers[place].query().map(|other| first + other.0);
                    program.arc(cell, tail.as_slice(), Some(pieces[place]));
                }
            }
        }
        // Unless the query is changed, it comes after each old provider, even one whose piece it could do without.
        for old in program.kept(Need::Query(query)).unwrap_or_default().to_vec() {
            if let Supply::Provider(Provider::Query(other)) = old {
                let in_order = program.vertices(1, 0);
                let change = program.change(Need::Query(query));
                program.arc(in_order, &[first + other.0], None);
                program.arc(in_order, &[], Some(change));
                needs.push(in_order);
            }
        }
        program.combining_arc(first + query.0, &needs, Combine::Max, None);
    }
    Ok(())
}

/// The recurrence of each query, with one choice for each content between two nodes. The parts of a set are disjoint, so no
/// derivation ships a content twice between them.
pub fn add_joins(program: &mut Program, instance: &Instance, problem: Problem) -> Result<(), InputError> {
    let has_relays = problem.facts().relays;
    let mut sends = FxHashMap::<_, FxHashMap<_, _>>::default();
    for (query, id) in instance.joins()?.iter().zip(instance.query_ids()) {
        let recurrence = Recurrence::of_join(instance, query, has_relays)?;
        let nodes = if has_relays { (0..recurrence.sites).map(NodeId::new).collect() } else { query.sites() };
        let mut firsts = FxHashMap::default();
        let mut parents = FxHashMap::default();
        for set in recurrence.sets()? {
            program.make_room(recurrence.sites)?;
            let first = program.vertices(recurrence.sites, 0);
            firsts.insert(set, first);
            if let Some(site) = recurrence.start(set) {
                program.arc(first + site as Vertex, &[], None);
            }
            let sends = sends.entry(query.content(set)).or_default();
            for hop in recurrence.hops(set) {
                let send = *sends.entry((nodes[hop.from], nodes[hop.to])).or_insert_with(|| program.choice(hop.cost));
                let mut tail = first + hop.from as Vertex;
                if !has_relays
                    && let need = Need::Stream(id, query.members[hop.from].stream)
                    && program.kept(need).is_some()
                {
                    let parent = *parents.entry((hop.from, hop.to)).or_insert_with(|| {
                        let parent = program.choice(0.0);
                        program.supply(need, Supply::Parent(query.members.get(hop.to).map(|it| it.stream)), parent);
                        parent
                    });
                    tail = program.behind(tail, parent);
                }
                program.arc(first + hop.to as Vertex, &[tail], Some(send));
            }
            let merging_sites = recurrence.merging_sites(set);
            bits::for_each_split(&recurrence.neighbours, set, &mut |part| {
                for site in merging_sites.iter().map(|&site| site as Vertex) {
                    program.arc(first + site, &[firsts[&part] + site, firsts[&(set & !part)] + site], None);
                }
            });
        }
        for set in recurrence.goals() {
            program.goal(firsts[&set] + recurrence.goal_site as Vertex, NO_DEADLINE);
        }
    }
    Ok(())
}
