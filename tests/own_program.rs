//! A user's program that runs a suite with a solver of its own. It has its own `main`, since each run starts it again.

#[allow(dead_code)]
#[path = "../examples/own_solver.rs"]
mod example;

use libtest_mimic::{Arguments, Failed, Trial};
use streamgrid::{Benchmark, Error, Options, Problem, Recipe, Registry, Status};

fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add(example::Nearest).unwrap();
    registry
}

fn runs_a_suite_and_writes_its_report() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let runs = "problem = 'project-noncomposable'\nfamily = 'project-skewed'\nsizes = [9]\nseeds = [1]";
    std::fs::write(folder.path().join("suite.toml"), format!("[[runs]]\n{runs}\nsolvers = ['auto', 'nearest']"))?;
    let finished = Benchmark::new(folder.path().join("suite.toml"), folder.path().join("out")).run(&registry())?;
    let run = |solver: &str| &finished.runs.iter().find(|run| run.1.solver == solver).unwrap().1;
    assert_eq!((run("auto").status, run("nearest").status), (Status::Optimal, Status::Feasible));
    assert!(run("auto").cost <= run("nearest").cost && finished.faults.is_empty());

    std::fs::remove_file(&finished.report)?;
    assert_eq!(streamgrid::write_report(folder.path().join("out"))?.runs, finished.runs);
    assert!(std::fs::read_to_string(&finished.report)?.contains("nearest"));
    assert!(matches!(Benchmark::new("no-such-suite", folder.path()).run(&registry()), Err(Error::Input(_))));
    Ok(())
}

fn the_example_solver_takes_more_nodes_than_a_compiled_instance() -> Result<(), Failed> {
    let instance = Recipe::new("project-skewed", 4000, 1).with("nodes", "20000")?.instance()?;
    assert!(instance.compiled_json(Problem::ProjectNoncomposable).is_err());
    let options = Options::new(Problem::ProjectNoncomposable).with_solver("nearest");
    assert_eq!(streamgrid::solve(&instance, &registry(), &options)?.summary.status, Status::Feasible);
    Ok(())
}

fn main() {
    streamgrid::serve_workers(&registry());
    let trials = vec![
        Trial::test("runs_a_suite_and_writes_its_report", runs_a_suite_and_writes_its_report),
        Trial::test(
            "the_example_solver_takes_many_nodes",
            the_example_solver_takes_more_nodes_than_a_compiled_instance,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
