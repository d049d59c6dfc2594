// Running one graph: on the CPU in memory of our own, or on another backend in memory of its own.
#pragma once

#include "builders.h"
#include "pacer.h"

#include "ggml-backend.h"
#include "ggml-cpu.h"

#include <optional>

namespace pinproof {

// What outputs and their margins hold before a run: NaN as f16, and far out of range as anything else.
constexpr uint8_t unwritten = 0xfe;

// Mirrors `Damage` in report.rs.
enum class damage : uint8_t { none, past_work_buffer, past_output, input };

struct run_facts {
    // 0 if they were not counted.
    uint32_t workers = 0;
    damage harm = damage::none;
};

class execution {
public:
    // `device` is null for the CPU.
    execution(call & built, arena & memory, ggml_backend_t device)
        : built(built), memory(memory), device(device), graph(ggml_new_graph_custom(built.ctx, 64, false)) {
        if (built.earlier) {
            ggml_build_forward_expand(graph, built.earlier);
        }
        ggml_build_forward_expand(graph, built.result);
        // ggml's allocator lets a result take the place of its input, as `in_place` does here.
        operand & first = built.operands.front();
        const bool may_share = first.tensor->type == built.result->type && ggml_is_contiguous(first.tensor) &&
                               ggml_are_same_shape(first.tensor, built.result) && built.whole("in_place");
        for (operand & each : built.operands) {
            const bool is_target = built.result->view_src == each.tensor || (may_share && &each == &first);
            overwritten = is_target ? &each : overwritten;
        }
    }

    ~execution() { std::for_each(buffers.begin(), buffers.end(), ggml_backend_buffer_free); }

    // False if the backend refuses the graph.
    bool prepare() {
        for (operand & each : built.operands) {
            each.write(memory);
        }
        if (built.whole("repacked") && (device || !repack(built.operands.front()))) {
            return false;
        }
        for (operand & each : built.operands) {
            if (!each.tensor->data) {
                place(each.tensor, each.memory);
                upload(each.tensor, each.memory);
            }
        }
        for (ggml_tensor * node : nodes()) {
            ggml_tensor * shared = node == built.result && overwritten ? overwritten->tensor : node->view_src;
            if (shared) {
                node->data = static_cast<char *>(shared->data) + node->view_offs;
                node->buffer = shared->buffer;
            } else {
                results.push_back(memory.take(ggml_nbytes(node), 1024));
                place(node, results.back());
            }
        }
        const std::vector<ggml_tensor *> all = nodes();
        return std::all_of(all.begin(), all.end(),
                           [&](auto node) { return ggml_backend_dev_supports_op(own(), node); });
    }

    const region & output() const { return overwritten ? overwritten->memory : results.back(); }
    bool is_prefilled() const { return !overwritten; }

    run_facts run(int threads, bool is_paced) {
        for (const region & result : results) {
            std::memset(result.start, unwritten, result.room);
        }
        if (overwritten) {
            overwritten->restore();
        }
        run_facts facts = device ? run_on_device(threads) : run_on_cpu(threads, is_paced);
        const auto has_margin = [](const region & one) {
            return is_filled_with(one.start + one.size, one.room - one.size, unwritten);
        };
        const region & last = output();
        if (!std::all_of(results.begin(), results.end(), has_margin) ||
            (overwritten && !is_filled_with(last.start + last.size, last.room - last.size, poison))) {
            facts.harm = damage::past_output;
        }
        return facts;
    }

    bool are_inputs_intact() {
        return std::all_of(built.operands.begin(), built.operands.end(),
                           [&](operand & each) { return &each == overwritten || each.is_intact(); });
    }

private:
    // Wider than any one thread's share of a work buffer is likely to be.
    static constexpr size_t canary_bytes = 1 << 16;
    // Planners reserve megabytes for each thread. This much of that is poisoned.
    static constexpr size_t poisoned_bytes = 1 << 19;

    std::vector<ggml_tensor *> nodes() const {
        return {ggml_graph_nodes(graph), ggml_graph_nodes(graph) + ggml_graph_n_nodes(graph)};
    }

    ggml_backend_dev_t own() const {
        return device ? ggml_backend_get_device(device) : ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
    }

    template <typename Function>
    Function extension(const char * name) const {
        return reinterpret_cast<Function>(ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(own()), name));
    }

    void allocate(ggml_tensor * tensor, ggml_backend_buffer_type_t kind) {
        buffers.push_back(ggml_backend_buft_alloc_buffer(kind, ggml_backend_buft_get_alloc_size(kind, tensor)));
        if (!buffers.back()) {
            fail("the device has too little memory for a case");
        }
        ggml_backend_tensor_alloc(buffers.back(), tensor, ggml_backend_buffer_get_base(buffers.back()));
    }

    void place(ggml_tensor * tensor, const region & host) {
        if (device) {
            allocate(tensor, ggml_backend_get_default_buffer_type(device));
        } else {
            buffers.push_back(ggml_backend_cpu_buffer_from_ptr(host.start, host.room));
            ggml_backend_tensor_alloc(buffers.back(), tensor, host.start);
        }
    }

    void upload(ggml_tensor * tensor, const region & host) const {
        if (device) {
            ggml_backend_tensor_set(tensor, host.start, 0, host.size);
        }
    }

    // Puts the weights into the first of the CPU's special buffers that takes them, as a model loader does.
    bool repack(operand & weights) {
        const auto list = extension<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts");
        for (ggml_backend_buffer_type_t * kind = list ? list(own()) : nullptr; kind && *kind; kind++) {
            buffers.push_back(weights.tensor->buffer = ggml_backend_buft_alloc_buffer(*kind, 0));
            const bool is_taken = ggml_backend_dev_supports_op(own(), built.result);
            weights.tensor->buffer = nullptr;
            if (is_taken) {
                allocate(weights.tensor, *kind);
                ggml_backend_tensor_set(weights.tensor, weights.memory.start, 0, weights.memory.size);
                return true;
            }
        }
        return false;
    }

    template <typename Plan>
    static auto set_use_ref(Plan * plan, bool value) -> decltype(void(plan->use_ref)) {
        plan->use_ref = value;
    }

    static void set_use_ref(...) {}

    run_facts run_on_cpu(int threads, bool is_paced) {
        ggml_cplan plan = ggml_graph_plan(graph, threads, nullptr);
        set_use_ref(&plan, built.whole("use_ref") != 0);
        const size_t mark = memory.mark();
        // Never null, as with a backend that has kept its buffer from an earlier graph.
        const region work = memory.take(plan.work_size, canary_bytes);
        memory.release_to(mark);
        std::memset(work.start, poison, std::min(work.size, poisoned_bytes));
        std::memset(work.start + work.size, unwritten, work.room - work.size);
        plan.work_data = work.start;
        // The planner cuts the count to what this op asks for, but in a model's graph every thread meets every op.
        plan.n_threads = threads;
        std::optional<pacer> paced;
        if (is_paced) {
            std::vector<region> tensors = results;
            for (const operand & each : built.operands) {
                tensors.push_back(each.memory);
            }
            paced.emplace(tensors, team::of(threads));
        }
        team::of(threads).run([&] { expect_success(ggml_graph_compute(graph, &plan)); });
        const bool is_sound = is_filled_with(work.start + work.size, work.room - work.size, unwritten);
        return {paced ? uint32_t(paced->workers()) : 0, is_sound ? damage::none : damage::past_work_buffer};
    }

    run_facts run_on_device(int threads) {
        if (const auto set_threads = extension<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")) {
            set_threads(device, threads);
        }
        upload(built.result, output());
        expect_success(ggml_backend_graph_compute(device, graph));
        ggml_backend_tensor_get(built.result, output().start, 0, output().size);
        return {};
    }

    static void expect_success(ggml_status status) {
        if (status != GGML_STATUS_SUCCESS) {
            throw status;
        }
    }

    call & built;
    arena & memory;
    const ggml_backend_t device;
    ggml_cgraph * const graph;
    operand * overwritten = nullptr;
    std::vector<region> results;
    std::vector<ggml_backend_buffer_t> buffers;
};

}  // namespace pinproof
