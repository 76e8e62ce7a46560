"""Solves an MPS file with SCIP or CP-SAT, and prints status, cost and bound as `streamgrid solve --json` does.

    mip.py scip|cp-sat MODEL.mps SECONDS THREADS
"""
import json
import sys
from typing import Optional

Answer = tuple[bool, Optional[float], float]
GAP = 1e-6


def scip(path: str, seconds: float, threads: int) -> Answer:
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(path)
    model.setParams({"limits/time": seconds, "limits/gap": GAP, "lp/threads": threads, "parallel/maxnthreads": threads})
    model.optimize()
    cost = model.getObjVal() if model.getNSols() else None
    return model.getStatus() in ("optimal", "gaplimit"), cost, model.getDualbound()


def cp_sat(path: str, seconds: float, threads: int) -> Answer:
    from ortools.linear_solver.python import model_builder

    model = model_builder.Model()
    model.import_from_mps_file(path)
    solver = model_builder.Solver("sat")
    solver.set_time_limit_in_seconds(seconds)
    # It takes continuous variables as whole, which they are in some optimum of each model.
    solver.set_solver_specific_parameters(f"num_workers:{threads},relative_gap_limit:{GAP}")
    status = solver.solve(model)
    if status not in (model_builder.SolveStatus.OPTIMAL, model_builder.SolveStatus.FEASIBLE):
        return False, None, 0.0
    return status == model_builder.SolveStatus.OPTIMAL, solver.objective_value, solver.best_objective_bound


def main() -> None:
    name, path, seconds, threads = sys.argv[1:]
    proved, cost, bound = {"scip": scip, "cp-sat": cp_sat}[name](path, float(seconds), int(threads))
    status = "optimal" if proved else "unknown" if cost is None else "feasible"
    print(json.dumps({"status": status, "cost": cost, "bound": max(bound, 0.0)}))


if __name__ == "__main__":
    main()
