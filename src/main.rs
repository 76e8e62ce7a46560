/// It asks for huge pages, which spare large instances most misses of the address cache.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    streamgrid::cli::main(&streamgrid::Registry::default())
}
