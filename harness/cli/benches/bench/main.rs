//! `./dev bench [SECTION...]`: the long checks and every figure in docs/benchmarks.md.

#![expect(clippy::print_stdout, reason = "the figures are this program's output")]

mod abi;
mod commands;
mod cost;
mod fuzz;
mod fuzz_peers;
mod guards;
mod installation;
mod kernels;
mod nights;
mod parsers;
mod project;
mod recall;
mod review;
mod runtime;
#[path = "../../tests/cli/server_patches.rs"]
mod server_patches;
mod shards;
mod slots;
mod speed;
mod state;
#[path = "../../tests/cli/support.rs"]
mod support;
mod switches;
mod tenfold;
mod throughput;

const SECTIONS: &[(&str, fn())] = &[
    ("cold", speed::cold),
    ("again", speed::again),
    ("memory", speed::memory),
    ("commands", commands::each),
    ("suites", commands::suites),
    ("tenfold-cases", tenfold::cases),
    ("tenfold-files", tenfold::files),
    ("tenfold-findings", tenfold::findings),
    ("tenfold-mutants", tenfold::mutants),
    ("installation", installation::outside_the_checkout),
    ("new-machine", installation::on_a_new_machine),
    ("abi", abi::against_abidiff),
    ("throughput", throughput::compare),
    ("faults", recall::faults),
    ("seeds", recall::seeds),
    ("releases", recall::releases),
    ("kernel-budget", kernels::budget),
    ("kernel-throughput", kernels::throughput),
    ("kernel-faults", kernels::faults),
    ("kernel-alarms", kernels::alarms),
    ("state-faults", state::faults),
    ("state-alarms", state::alarms),
    ("state-speed", state::speed),
    ("state-model", state::real_model),
    ("runtime-alarms", runtime::alarms),
    ("runtime-slowdown", runtime::slowdown),
    ("runtime-model", runtime::real_model),
    ("slots-releases", slots::releases),
    ("slots-patches", slots::patches),
    ("slots-alarms", slots::alarms),
    ("slots-speed", slots::speed),
    ("slots-cold", slots::cold),
    ("fuzz-faults", fuzz::faults),
    ("fuzz-peers", fuzz_peers::compare),
    ("fuzz-hour", fuzz::hour),
    ("fuzz-workers", fuzz::workers),
    ("quick", review::quick),
    ("delta", review::delta),
    ("shards", shards::against_one_run),
    ("nights", nights::three),
    ("mishaps", nights::mishaps),
    ("slurm", nights::on_slurm),
    ("parsers", parsers::briefly),
    ("matrix", project::matrix),
    ("million", project::million),
    ("guards-naming", guards::naming),
    ("guards-llama", guards::llama),
    ("guards-own", guards::own_judges),
    ("rebuild-cpp", switches::against_rebuilds_of_cpp),
    ("rebuild-rust", switches::against_rebuilds_of_rust),
    ("mutation-peers", switches::against_peers),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<&str> = SECTIONS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the sections are {names:?}");
    for (name, section) in
        SECTIONS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|other| other == name))
    {
        println!("\n== {name}");
        section();
    }
}
