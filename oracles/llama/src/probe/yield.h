// Without OpenMP, ggml's threads spin at a barrier. Probes run more threads than cores, and a spinning one would
// keep its core from those it waits for. This turns the spin's pause into a yield, and renames the pause itself.
#pragma once

#include <sched.h>

#define ggml_thread_cpu_relax(parameters) pinproof_relax_##parameters
#define pinproof_relax_void pinproof_unused_relax(void)
#define pinproof_relax_ sched_yield()
