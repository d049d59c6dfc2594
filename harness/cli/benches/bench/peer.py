"""The peer: the same sampler cases through Hypothesis and ctypes. Prints the seconds that they took."""

import sys
import time
from ctypes import CDLL, POINTER, Structure, byref, c_bool, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis.strategies import integers


class Candidates(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("selected", c_int64), ("sorted", c_bool))


llama = CDLL(sys.argv[1])
vocabulary, cases = int(sys.argv[2]), int(sys.argv[3])
SIGNATURES: dict[str, list[type]] = {
    "chain_init": [c_bool],
    "chain_add": [c_void_p, c_void_p],
    "init_penalties": [c_int32, c_int32, c_float, c_float, c_float],
    "init_top_k": [c_int32],
    "init_top_p": [c_float, c_size_t],
    "init_min_p": [c_float, c_size_t],
    "init_temp": [c_float],
    "init_dist": [c_uint32],
    "apply": [c_void_p, POINTER(Candidates)],
    "accept": [c_void_p, c_int32],
    "free": [c_void_p],
}
for name, parameters in SIGNATURES.items():
    function = getattr(llama, f"llama_sampler_{name}")
    function.argtypes, function.restype = parameters, c_void_p

pool = np.zeros(65536 + vocabulary, dtype=[("id", "i4"), ("logit", "f4"), ("p", "f4")])
pool["logit"] = np.random.default_rng(0).normal(0, 2, len(pool))
ids = np.arange(vocabulary, dtype="i4")


def tokens(k: int, top_p: int, min_p: int, temperature: int, seed: int) -> list[int]:
    chain = llama.llama_sampler_chain_init(True)
    for stage in (
        llama.llama_sampler_init_penalties(vocabulary, 64, 1.1, 0, 0),
        llama.llama_sampler_init_top_k(k),
        llama.llama_sampler_init_top_p(top_p / 100, 1),
        llama.llama_sampler_init_min_p(min_p / 100, 1),
        llama.llama_sampler_init_temp(temperature / 100),
        llama.llama_sampler_init_dist(seed),
    ):
        llama.llama_sampler_chain_add(chain, stage)
    picked = []
    for draw in range(8):
        start = hash((seed, draw)) % 65536
        items = pool[start : start + vocabulary].view("u1").copy().view(pool.dtype)
        items["id"] = ids
        candidates = Candidates(items.ctypes.data, vocabulary, -1, False)
        llama.llama_sampler_apply(chain, byref(candidates))
        picked.append(int(items["id"][candidates.selected]))
        llama.llama_sampler_accept(chain, picked[-1])
    llama.llama_sampler_free(chain)
    return picked


@settings(max_examples=cases, deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(integers(1, 100), integers(50, 100), integers(0, 20), integers(10, 200), integers(0, 9999))
def sides_agree(k: int, top_p: int, min_p: int, temperature: int, seed: int) -> None:
    assert tokens(k, top_p, min_p, temperature, seed) == tokens(k, top_p, min_p, temperature, seed)


started = time.perf_counter()
sides_agree()
print(time.perf_counter() - started)
