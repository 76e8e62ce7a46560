import doctest
import math
import pickle

import networkx as nx
import numpy as np

import streamgrid as sg
from support import CASES, ROOT, Case, narrow_shortcut

TABLE = "CREATE TABLE bids (item INT, price INT); SELECT item FROM bids WHERE price > 5"


class Sources(Case):
    def test_a_file_comes_back_as_it_was_saved_or_pickled(self):
        instance = sg.generate("select-boxes", 5, seed=2, overlap=0.8)
        instance.save(self.folder / "new" / "i.json")
        self.assertEqual(sg.load(self.folder / "new" / "i.json").to_dict(), instance.to_dict())
        self.assertEqual(pickle.loads(pickle.dumps(instance)).name, "select-boxes-5-2 overlap=0.8")

    def test_errors_have_the_file_the_place_and_the_cause(self):
        path = self.folder / "bad.json"
        path.write_text('{"format": "streamgrid/1", "network": {"nodes": [{"id": "a", "cpus": 1}]}}')
        with self.refused("bad.json", 'did you mean "cpu"?') as caught:
            sg.load(path)
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(error.file, str(path))
        self.assertTrue(error.place.startswith("network.nodes[0]") and isinstance(error, ValueError))
        with self.refused("none.json", kind=FileNotFoundError):
            sg.load(self.folder / "none.json")
        with self.refused('did you mean "overlap"?'):
            sg.generate("select-boxes", 5, overlab=1)

    def test_the_builder_takes_numpy_numbers_and_refuses_what_json_would_lose(self):
        builder = narrow_shortcut()
        builder.node("d", cpu=np.float32(2), memory=np.int64(3))
        self.assertEqual(sg.Builder(builder.build(), name="more").build().network.memory.tolist(), [math.inf] * 3 + [3])
        for value in (math.nan, math.inf, {1}):
            builder.document["network"]["nodes"][3]["cpu"] = value
            with self.refused("network.nodes[3].cpu"):
                builder.build()

    def test_sql_on_an_imported_network(self):
        shop = ROOT / "examples" / "shop"
        halved, whole = (sg.import_network(shop / "latency.csv", round_trip=flag) for flag in (True, False))
        np.testing.assert_allclose(2 * halved.network.distances(), whole.network.distances())
        instance = sg.import_sql(shop / "sql", halved, settings=shop / "settings.toml")
        self.assertEqual(sg.solve(instance, "placement").status, "optimal")
        with self.refused('did you mean "round_trip"?'):
            sg.import_network(shop / "latency.csv", roundtrip=True)

    def test_sql_in_a_string(self):
        network = narrow_shortcut().build()
        instance = sg.from_sql(TABLE, network, source={"bids": "a"}, at="c", rate=7)
        self.assertEqual((instance.streams[0].rate, instance.streams[0].source), (7, 0))
        self.assertEqual(list(instance.queries.values()), [2])
        with self.refused("query.sql", "cost"):
            sg.from_sql(TABLE.replace("price > 5", "cost > 5"), network, source="a", at="c")

    def test_a_set_cover_file(self):
        (self.folder / "cover.txt").write_text("2 3\n1 1 3\n2 1 3\n2 2 3\n")
        instance = sg.import_benchmark("orlib", self.folder / "cover.txt")
        self.assertAlmostEqual(sg.solve(instance, "select-composable").cost, 2)

    def test_networkx_graphs_keep_their_distances_and_limits(self):
        for graph in (nx.gnm_random_graph(9, 14, seed=1, directed=directed) for directed in (False, True)):
            nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 4 for edge in graph.edges}, "ms")
            graph.nodes[2].update(cpu=4, colour="red")
            instance = sg.from_networkx(graph, latency="ms")
            np.testing.assert_array_equal(instance.network.distances(), nx.floyd_warshall_numpy(graph, weight="ms"))
            self.assertEqual((instance.network.cpu[2], instance.remarks), (4, ["left out the node attribute 'colour'"]))
            with self.refused("no attribute 'latency'", "ms"):
                sg.from_networkx(graph)

    def test_the_examples_in_docstrings(self):
        for module in (sg, sg.builder):
            failed, tried = doctest.testmod(module)
            self.assertTrue(tried and not failed)


class Views(Case):
    def test_feed_costs_add_up_to_the_checkers(self):
        for family, problem in [
            ("project-skewed", "project-noncomposable"),
            ("select-mixed", "select-noncomposable"),
            ("select-boxes", "select-composable"),
        ]:
            instance = sg.generate(family, 12, views=3)
            best, (view,) = sg.solve(instance, problem), instance.sharing(problem)
            feeds = best.plan.to_dict()["feeds"]
            places = [(view.providers.index(feed["from"]), view.queries.index(feed["query"])) for feed in feeds]
            self.assertAlmostEqual(sum(view.costs()[place] for place in places) / best.cost, 1)
            np.testing.assert_allclose(view.parts.held @ view.parts.bandwidth, view.bandwidth)
            self.assertTrue(np.isinf(view.costs()[view.first_query :].diagonal()).all())

    def test_a_star_has_the_connected_sets_of_a_star(self):
        joins = sg.generate("join-star", 4).joins()
        (sets,) = joins.connected_sets()
        self.assertEqual(sets.members.shape, (8 + 3, 4))
        for members, bandwidth in zip(sets.members, sets.bandwidth, strict=True):
            self.assertEqual(joins.bandwidth(0, joins.streams[0][members]), bandwidth)
        leaves = np.argsort(sets.members.sum(axis=0))[:2]
        self.assertIsNone(joins.bandwidth(0, joins.streams[0][leaves]))
        with self.refused("more than 3"):
            joins.connected_sets(3)

    def test_operators_links_and_routes(self):
        instance = narrow_shortcut().build()
        dag, space, router = instance.dag(), instance.space(), instance.router
        self.assertEqual((dag.edges.tolist(), dag.operators.bandwidth[0]), ([[0, 1]], 10))
        self.assertEqual(dag.operators.allowed.tolist(), [[True, False, False], [False, False, True]])
        self.assertEqual((space.results, space.inputs, space.sinks.tolist()), (["in"], [[], [0]], [1]))
        self.assertEqual((router.links[1].tolist(), router.bandwidth[1], router.path(0, 2)), ([0, 2], 5, [0, 2]))
        self.assertEqual(router.costs([0], within=[0, 1]).tolist(), [[0, 2, math.inf]])

    def test_a_number_beyond_a_list_is_bad_input(self):
        instance = narrow_shortcut().build()
        evaluator = sg.Evaluator(instance)
        for call in [
            lambda: instance.network.distances([3], [0]),
            lambda: instance.router.path(0, -1),
            lambda: instance.router.costs(within=[7]),
            lambda: evaluator.score([0, 3]),
            lambda: evaluator.score([0]),
            lambda: evaluator.score_all([[0, -1]]),
            lambda: evaluator.score_all([[0.5, 1]]),
            lambda: evaluator.cost_of_move([0, 2], 2, 0),
            lambda: sg.Plan.from_hosts(instance, [0, 2**32]),
            lambda: sg.Plan.from_runs(instance, [(0, 0)], [(1, 0, 1)]),
            lambda: sg.route(instance, [0, 9]),
            lambda: instance.dag("joint"),
            lambda: sg.load(CASES / "relay-saves.json").sharing("join"),
        ]:
            self.assertRaises(sg.InputError, call)
