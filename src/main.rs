fn main() -> std::process::ExitCode {
    streamgrid::cli::main(&streamgrid::Registry::default())
}
