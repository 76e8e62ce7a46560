//! The rules of `joint` that an instance must name: replicas, joins over unions, and aggregates in two levels.

use serde_json::{Value, json};
use streamgrid::Problem::Joint;

use crate::rows::{IMPORT, with_files};
use crate::support::{Folder, hold_certificates, instance, proved_by, same};

const WATERMARK: &str = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND";
const BY_MINUTE: &str = "TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE))";
const NEAR: &str = "o.k = w.k AND o.ts BETWEEN w.ts - INTERVAL '5' SECOND AND w.ts + INTERVAL '5' SECOND";

fn cost(doc: &Value) -> f64 {
    let instance = instance(doc);
    let optimum = proved_by("auto", &instance, Joint);
    hold_certificates(&instance, Joint, optimum);
    optimum
}

fn with_rules(mut doc: Value, rules: Value) -> Value {
    doc["compile"] = json!({"rewrites": rules});
    doc
}

fn operators_of(doc: &Value) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("i.json", doc);
    folder.succeed("compile i.json --problem joint --out space.json");
    let space: Value = serde_json::from_str(&folder.read("space.json")).unwrap();
    space["operators"].as_array().unwrap().clone()
}

/// The operators that `rule` adds to the space of `doc`.
fn added_by(rule: &str, doc: &Value) -> Vec<Value> {
    operators_of(doc).into_iter().filter(|operator| operator["rule"] == rule).collect()
}

/// A hub that only routes, and four workers with this much `cpu`. A count of all of S takes 20.
fn star(cpu: f64, sql: &str) -> Value {
    let workers = ["W1", "W2", "W3", "W4"];
    let mut nodes = vec![json!({"id": "hub", "operators": ["select", "project", "union"]})];
    nodes.extend(workers.map(|id| json!({"id": id, "cpu": cpu})));
    let stream = |name: &str| {
        let key = json!({"name": "k", "width": 4, "type": "int", "min": 1, "max": 1000});
        json!({"name": name, "source": "hub", "rate": 1000, "attributes": [key]})
    };
    json!({
        "format": "streamgrid/1",
        "network": {"nodes": nodes, "links": workers.map(|id| json!({"from": "hub", "to": id, "latency": 1}))},
        "streams": [stream("S"), stream("R")],
        "queries": [{"id": "q", "at": "hub", "sql": sql}],
    })
}

const COUNT: &str = "SELECT k, COUNT(*) FROM S [RANGE 10 SECONDS] GROUP BY k";
/// 1,000 keys of 4 bytes go out each second, and 100 groups of 12 bytes come back.
const COUNT_COST: f64 = 4000.0 + 1200.0;

/// `orders` is the union of `east` on A and `west` on D. `watch` is on B, and the query's sink on C.
fn imported(query: &str, more_settings: &str) -> Value {
    let sql = format!(
        "CREATE TABLE east (k INT, u INT, {WATERMARK}); CREATE TABLE west (k INT, u INT, {WATERMARK});
        CREATE TABLE watch (k INT, {WATERMARK}); CREATE TABLE prices (k INT, p INT, {WATERMARK}, PRIMARY KEY (k) NOT ENFORCED);
        CREATE VIEW orders AS SELECT * FROM east UNION ALL SELECT * FROM west;
        INSERT INTO answer {query};"
    );
    let keys = "attributes.k = { type = 'int', min = 1, max = 1000 }";
    let users = "attributes.u = { type = 'int', min = 1, max = 100 }";
    let settings = format!(
        "[streams.east]\n{keys}\n{users}\n[streams.west]\nsource = 'D'\n{keys}\n{users}\n\
         [streams.watch]\nsource = 'B'\nrate = 1\n{keys}\n{more_settings}"
    );
    let folder = with_files(&sql, &settings);
    folder.succeed(IMPORT);
    serde_json::from_str(&folder.read("i.json")).unwrap()
}

/// The optimum of an imported `query` with `rule`, and without it.
fn worth(rule: &str, query: &str) -> [f64; 2] {
    [String::new(), format!("[compile.rewrites]\n{rule} = false")].map(|settings| cost(&imported(query, &settings)))
}

#[track_caller]
fn assert_same(found: [f64; 2], wanted: [f64; 2]) {
    assert!(same(found[0], wanted[0]) && same(found[1], wanted[1]), "{found:?}, and not {wanted:?}");
}

#[test]
fn an_aggregate_that_fits_no_node_runs_as_four_replicas() {
    let up_to = |limit: u32| with_rules(star(6.0, COUNT), json!({"partition": true, "partition_limit": limit}));
    assert_eq!(cost(&star(6.0, COUNT)), f64::INFINITY);
    assert_eq!(cost(&up_to(2)), f64::INFINITY);
    assert!(same(cost(&up_to(4)), COUNT_COST) && same(cost(&up_to(8)), COUNT_COST));
    assert!(same(proved_by("ilp-textbook", &instance(&up_to(4)), Joint), COUNT_COST));

    let replicas = added_by("partition", &up_to(4));
    let of_four: Vec<_> = replicas.iter().filter(|it| it["op"] == "count" && it["rate"] == 25.0).collect();
    assert_eq!(of_four.len(), 4);
    assert!(of_four.iter().all(|it| it["cpu"] == 5.0 && it["state"] == 250.0 * 12.0), "{of_four:?}");

    let folder = Folder::new();
    folder.write("i.json", up_to(4));
    let plan = folder.succeed("solve i.json --problem joint").stdout;
    assert!(plan.contains("replica 2 of 4") && plan.contains("from 4 replicas"), "{plan}");
    let explained = folder.succeed("explain i.json --problem joint --json").json();
    let without = explained["rules"].as_array().unwrap().iter().find(|it| it["without"] == "partition").unwrap();
    assert_eq!(without["joint"]["status"], "infeasible");
}

#[test]
fn a_certificate_does_without_replicas_only_if_it_does_without_limits() {
    let doc = with_rules(star(6.0, COUNT), json!({"partition": true}));
    let text = streamgrid::certificate_toward(&instance(&doc), Joint, COUNT_COST, u32::MAX).unwrap().unwrap();
    assert!(text.contains("% proof program-without-replicas\n"), "{text}");
    assert!(
        streamgrid::certified_bound(&instance(&star(6.0, COUNT)), &text).unwrap_err().cause().contains("no replicas")
    );
}

#[test]
fn replicas_are_weighed_against_a_value_once() {
    for (value, least) in [(COUNT_COST - 1.0, COUNT_COST - 1.0), (COUNT_COST + 1.0, COUNT_COST)] {
        let mut doc = with_rules(star(6.0, COUNT), json!({"partition": true, "partition_limit": 4}));
        doc["queries"][0]["value"] = json!(value);
        assert_same([cost(&doc), proved_by("ilp-textbook", &instance(&doc), Joint)], [least; 2]);
    }
}

#[test]
fn replicas_lower_the_load_where_no_limit_binds() {
    let mut doc = with_rules(star(1000.0, COUNT), json!({"partition": true, "partition_limit": 4}));
    let folder = Folder::new();
    folder.write("i.json", &doc);
    let front = folder.succeed("sweep i.json --problem joint --against load --json --out front").json();
    let points = front["points"].as_array().unwrap();
    let least = points.last().unwrap()["limit"].as_f64().unwrap();
    let checked = folder.succeed(&format!("check i.json front/point-{}.json", points.len())).stdout;
    assert!(checked.contains("replica 2 of 4"), "{checked}");
    doc["objective"] = json!("load");
    assert_same([least, cost(&doc)], [5.0 / 1000.0; 2]);
}

#[test]
fn a_named_resource_brings_replicas_into_the_space() {
    let mut doc = with_rules(star(1e6, COUNT), json!({"partition": true}));
    doc["network"]["nodes"][1]["resources"] = json!({"slots": 0});
    assert!(added_by("partition", &doc).is_empty());
    doc["needs"] = json!({"*": {"slots": 1}});
    assert!(!added_by("partition", &doc).is_empty());
}

#[test]
fn a_join_that_fits_no_node_runs_as_replicas() {
    // 2,000 rows come in and 2,000 pairs go out, which takes 200 of cpu.
    let doc = star(55.0, "SELECT * FROM S [RANGE 1 SECONDS], R [RANGE 1 SECONDS] WHERE S.k = R.k");
    assert_eq!(cost(&doc), f64::INFINITY);
    assert!(same(cost(&with_rules(doc, json!({"partition": true}))), 2000.0 * 4.0 + 2000.0 * 8.0));
}

#[test]
fn a_filter_that_fits_no_node_runs_with_the_replicas() {
    let mut doc = star(7.0, "SELECT k, COUNT(*) FROM S [RANGE 10 SECONDS] WHERE v < 5 GROUP BY k");
    doc["network"]["nodes"][0] = json!({"id": "hub", "cpu": 7});
    let digit = json!({"name": "v", "width": 1, "type": "int", "min": 0, "max": 9});
    doc["streams"][0]["attributes"].as_array_mut().unwrap().push(digit);
    doc["compile"] =
        json!({"cpu_per_tuple": {"aggregate": 0.03}, "rewrites": {"partition": true, "partition_limit": 4}});
    // The filter takes 10. So the hub only routes rows of 5 bytes, and each worker filters and counts a quarter.
    assert!(same(cost(&doc), 5000.0 + 1200.0));
}

#[test]
fn a_stream_that_fits_no_link_takes_several() {
    let mut doc = star(1e6, COUNT);
    for link in doc["network"]["links"].as_array_mut().unwrap() {
        link["bandwidth"] = json!(1100);
    }
    assert_eq!(cost(&doc), f64::INFINITY);
    assert!(same(cost(&with_rules(doc, json!({"partition": true}))), COUNT_COST));
}

#[test]
fn no_key_is_spread_over_more_replicas_than_it_has_values() {
    let mut doc = with_rules(star(6.0, COUNT), json!({"partition": true}));
    doc["streams"][0]["attributes"][0]["max"] = json!(3);
    assert_eq!(cost(&doc), f64::INFINITY);
}

#[test]
fn skew_among_the_values_of_a_key_does_not_bar_replicas() {
    let mut doc = with_rules(star(6.0, COUNT), json!({"partition": true}));
    doc["streams"][0]["attributes"][0] =
        json!({"name": "k", "width": 4, "type": "text", "values": ["a", "b", "c", "d"], "weights": [26, 25, 25, 24]});
    assert!(same(cost(&doc), 4000.0 + 0.4 * 12.0));
}

#[test]
fn replicas_save_nothing_where_no_limit_binds() {
    let queries = [
        "SELECT k, COUNT(*) FROM orders GROUP BY k HAVING COUNT(*) > 2".to_owned(),
        format!("SELECT o.u FROM orders o JOIN watch w ON {NEAR}"),
    ];
    for query in queries {
        let mut doc = imported(&query, "[compile.rewrites]\npartition_limit = 2");
        assert!(added_by("partition", &doc).is_empty());
        let without_replicas = cost(&doc);
        // Nothing can reach this node, but its limit brings the replicas into the space.
        doc["network"]["nodes"].as_array_mut().unwrap().push(json!({"id": "idle", "cpu": 0}));
        assert!(!added_by("partition", &doc).is_empty());
        assert!(same(proved_by("ilp-textbook", &instance(&doc), Joint), without_replicas), "{query}");
    }
}

#[test]
fn a_split_keeps_a_stated_width_and_rate() {
    let join = "SELECT * FROM S [RANGE 1 SECONDS], R [RANGE 1 SECONDS] WHERE S.k = R.k AND S.k < 900";
    let mut doc = with_rules(star(1000.0, join), json!({"partition": true, "partition_limit": 2}));
    doc["compile"]["wire"] = json!({"compression": 0.4});
    doc["queries"][0]["at"] = json!("W1");
    doc["network"]["nodes"][2]["cpu"] = json!(1);
    doc["sql"] = json!({});
    let filter = operators_of(&doc).into_iter().find(|it| it["op"] == "select" && it["rule"].is_null()).unwrap();
    doc["sql"] = json!({"operators": {filter["id"].as_str().unwrap(): {"width": 2, "rate": 700}}});
    let reads_filter = |split: &Value| split["inputs"] == json!([filter["makes"]]);
    let splits: Vec<_> = added_by("partition", &doc).into_iter().filter(reads_filter).collect();
    assert!(
        splits.len() == 2 && splits.iter().all(|split| split["width"] == 2.0 && split["rate"] == 350.0),
        "{splits:?}"
    );
    assert!(same(cost(&doc), proved_by("ilp-textbook", &instance(&doc), Joint)));
}

#[test]
fn running_replicas_stay_when_a_query_comes_and_the_limits_go() {
    let folder = Folder::new();
    let rules = json!({"partition": true, "partition_limit": 4});
    folder.write("i.json", with_rules(star(6.0, COUNT), rules.clone()));
    folder.succeed("solve i.json --problem joint --out plan.json");
    let mut next = with_rules(star(1e6, COUNT), rules);
    folder.write("roomy.json", &next);
    assert!(same(folder.succeed("check roomy.json plan.json --json").json()["cost"].as_f64().unwrap(), COUNT_COST));

    next["queries"].as_array_mut().unwrap().push(json!({"id": "all", "at": "W1", "sql": "SELECT * FROM R"}));
    folder.write("next.json", next);
    let solved = folder.succeed("solve next.json --problem joint --from plan.json --changes 0 --out next-plan.json");
    assert!(solved.stdout.contains("replica 2 of 4") && solved.stdout.contains("no new replicas"), "{}", solved.stdout);
    let checked = folder.succeed("check next.json next-plan.json --from plan.json --changes 0 --json").json();
    assert!(same(checked["cost"].as_f64().unwrap(), COUNT_COST + 4000.0), "{checked}");
}

#[test]
fn a_distinct_count_in_two_levels_sends_each_value_once() {
    let query = format!("SELECT window_end, COUNT(DISTINCT u) FROM {BY_MINUTE} GROUP BY window_start, window_end");
    // From A to D go 100 values a minute, or else all rows, of 12 bytes each. A count with its time goes on to C.
    let result = 9.0 * 16.0 / 60.0;
    assert_same(worth("distinct_aggregate", &query), [9.0 * 12.0 * 100.0 / 60.0 + result, 9.0 * 12_000.0 + result]);

    // The count runs on C. Each branch sends 100 values within the horizon of a minute, or else all of them.
    let running = "SELECT COUNT(DISTINCT u) FROM orders";
    assert_same(worth("distinct_aggregate", running), [23.0 * 4.0 * 100.0 / 60.0, 23.0 * 4000.0]);
}

#[test]
fn a_top_n_in_two_levels_sends_the_first_of_each_branch() {
    let query = format!(
        "SELECT u, window_end FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY u DESC) AS place
        FROM {BY_MINUTE}) WHERE place <= 3"
    );
    // Three rows a minute go from A to D with both bounds, and three on to C with one.
    let result = 9.0 * 12.0 * 3.0 / 60.0;
    assert_same(worth("distinct_aggregate", &query), [9.0 * 20.0 * 3.0 / 60.0 + result, 9.0 * 12_000.0 + result]);
}

#[test]
fn a_join_over_a_union_brings_the_small_side_to_each_branch() {
    // `watch` sends 12 bytes a second, and each branch finds 10 pairs of 4 bytes.
    let to_each_branch = 12.0 * (10.0 + 9.0) + 40.0 * (14.0 + 9.0);
    let all_to_d = 12_000.0 * 9.0 + 12.0 * 13.0 + 80.0 * 9.0;
    let query = format!("SELECT o.k FROM orders o JOIN watch w ON {NEAR}");
    assert_same(worth("join_over_union", &query), [to_each_branch, all_to_d]);
}

#[test]
fn the_sources_of_a_stream_are_joined_and_counted_where_they_are() {
    let spread = |sql: &str| {
        let mut doc = star(1e6, sql);
        doc["network"]["nodes"][0] = json!({"id": "hub"});
        doc["streams"][0].as_object_mut().unwrap().remove("source");
        doc["streams"][0]["sources"] = json!({"W1": 0.75, "W2": 0.25});
        doc["streams"][1]["rate"] = json!(1);
        doc
    };
    let join = spread("SELECT * FROM S [RANGE 1 SECONDS], R [RANGE 1 SECONDS] WHERE S.k = R.k");
    // R goes to both sources, and two pairs of 8 bytes come back. Or else the smaller source goes to the larger.
    let with_rule = with_rules(join.clone(), json!({"join_over_union": true}));
    assert_same([cost(&with_rule), cost(&join)], [2.0 * 4.0 + 16.0, 2.0 * 1000.0 + 4.0 + 16.0]);

    let count = spread("SELECT COUNT(DISTINCT k) FROM S [RANGE 100 SECONDS]");
    // Each source has all 1,000 keys in a window.
    let with_rule = with_rules(count.clone(), json!({"distinct_aggregates": true}));
    assert_same([cost(&with_rule), cost(&count)], [2.0 * 40.0, 2.0 * 1000.0 + 0.08]);
}

#[test]
fn a_branch_is_joined_where_its_own_columns_may_be() {
    let query = format!("SELECT o.u FROM orders o JOIN watch w ON {NEAR}");
    let mut doc = imported(&query, "");
    for (stream, node) in [("east", "A"), ("west", "D")] {
        let own = doc["streams"].as_array_mut().unwrap().iter_mut().find(|own| own["name"] == stream).unwrap();
        own["attributes"][0]["within"] = json!([node]);
    }
    doc.as_object_mut().unwrap().remove("operators");
    doc["sql"].as_object_mut().unwrap().remove("listed");
    assert!(same(cost(&doc), 12.0 * (10.0 + 9.0) + 40.0 * (14.0 + 9.0)));
    assert_eq!(cost(&with_rules(doc, json!({}))), f64::INFINITY);
}

#[test]
fn a_rule_does_not_apply_where_it_could_change_the_rows() {
    let applies = |rule: &str, query: &str| {
        !added_by(rule, &imported(query, "[[nodes]]\nname = 'B'\nmemory = '1 KiB'")).is_empty()
    };
    let last_order = "SELECT k, u, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place FROM orders) WHERE place = 1";
    let sessions = |by: &str| {
        format!(
            "SELECT k, COUNT(*) FROM TABLE(SESSION(TABLE east {by}, DESCRIPTOR(ts), INTERVAL '5' SECOND)) GROUP BY k, window_start, window_end"
        )
    };
    let as_of =
        |table: &str| format!("SELECT o.u FROM orders o JOIN {table} FOR SYSTEM_TIME AS OF o.ts AS v ON o.k = v.k");
    let (partition, over_union, two_levels) = ("partition", "join_over_union", "distinct_aggregate");
    let cases = [
        (partition, last_order.to_owned(), true),
        (partition, sessions("PARTITION BY k"), true),
        (partition, sessions(""), false),
        (partition, as_of("prices"), false),
        (partition, "SELECT o.u FROM east o JOIN watch w ON o.k * 1.0 = w.k".into(), false),
        (partition, "SELECT 10 / k, COUNT(*) FROM east GROUP BY 10 / k".into(), false),
        (over_union, as_of("prices"), true),
        (over_union, "SELECT o.u FROM orders o LEFT JOIN watch w ON o.k = w.k".into(), true),
        (over_union, "SELECT o.u FROM watch w LEFT JOIN orders o ON o.k = w.k".into(), false),
        (over_union, "SELECT o.u FROM orders o FULL JOIN watch w ON o.k = w.k".into(), false),
        (over_union, "SELECT k FROM watch w WHERE NOT EXISTS (SELECT * FROM orders o WHERE o.k = w.k)".into(), false),
        (two_levels, last_order.to_owned(), false),
        (two_levels, "SELECT k, COUNT(DISTINCT u) FROM orders GROUP BY k".into(), true),
        (two_levels, "SELECT k, COUNT(DISTINCT u), COUNT(*) FROM orders GROUP BY k".into(), false),
    ];
    for (rule, query, is_expected) in cases {
        assert_eq!(applies(rule, &query), is_expected, "{rule}: {query}");
    }
}

#[test]
fn the_rules_hold_only_where_they_are_named() {
    let query = format!("SELECT o.k, COUNT(DISTINCT o.u) FROM orders o JOIN watch w ON {NEAR} GROUP BY o.k");
    let mut doc = imported(&query, "[compile.rewrites]\npartition = false");
    let rules = doc["compile"]["rewrites"].as_object_mut().unwrap();
    let named = ["partition", "join_over_union", "distinct_aggregate"].map(|rule| rules.remove(rule).unwrap());
    assert_eq!(named, [false, true, true]);
    let all_off =
        imported(&query, "[compile.rewrites]\npartition = false\njoin_over_union = false\ndistinct_aggregate = false");
    assert!(added_by("join_over_union", &doc).is_empty());
    assert_eq!(cost(&doc), cost(&all_off));
    assert!(cost(&imported(&query, "")) < cost(&doc));

    let folder = Folder::new();
    folder.write("i.json", with_rules(star(6.0, COUNT), json!({"partition": true, "partition_limit": 0})));
    folder.refuse("solve i.json --problem joint", &["compile.rewrites.partition_limit", "between 1 and 1024"]);
}
