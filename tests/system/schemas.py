"""Holds the JSON Schemas to real files, with an independent validator."""
import json
import pathlib
import tempfile
import unittest

from jsonschema import Draft202012Validator

from support import ROOT, streamgrid


def validator(name: str) -> Draft202012Validator:
    schema = json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


class Schemas(unittest.TestCase):
    def test_instances(self) -> None:
        files = [*ROOT.glob("instances/cases/*.json"), *ROOT.glob("instances/worst/*.json")]
        self.assertGreater(len(files), 50)
        for file in files:
            instance = json.loads(file.read_text(encoding="utf-8"))
            validator("instance").validate(instance)
        self.assertFalse(validator("instance").is_valid({**instance, "querys": []}))
        self.assertFalse(validator("instance").is_valid({**instance, "network": {"nodes": [{"id": 1}]}}))

    def test_plans_of_every_problem(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            streamgrid("bench", "smoke", "--out", name)
            plans = [json.loads(file.read_text(encoding="utf-8")) for file in pathlib.Path(name).glob("plans/*.json")]
        self.assertEqual(len({plan["problem"] for plan in plans}), 11)
        for plan in plans:
            validator("plan").validate(plan)
        self.assertFalse(validator("plan").is_valid({"problem": "join", "joins": [{"query": "q"}]}))


if __name__ == "__main__":
    unittest.main()
