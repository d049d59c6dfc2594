// The probe of the kernels suite: builds one op into a graph, runs it at each thread count, and measures.
#include "measure.h"

#include <memory>

namespace pinproof {
namespace {

// Mirrors `Record` in report.rs. The first three say whose code runs next, and so whose fault a crash is.
enum class record : uint8_t { building, ours, running, lacks, refused, inputs, run, values, no_device };

builder_table builders;
std::map<std::string, ggml_type> types;
std::unique_ptr<pools> inputs;
arena * memory;

// Opened in the worker, since drivers do not survive a fork. Null for the CPU; false if there is no such device.
bool open_device(ggml_backend_t & device) {
#ifdef PINPROOF_DEVICE
    const stopped_clock starting;
    static const ggml_backend_t opened = ggml_backend_init_by_name(std::getenv("PINPROOF_DEVICE"), nullptr);
    if (!opened) {
        std::string names;
        for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
            names += (i > 0 ? ", " : "") + std::string(ggml_backend_dev_name(ggml_backend_dev_get(i)));
        }
        write(record::no_device);
        write_text(names);
    }
    return (device = opened) != nullptr;
#else
    device = nullptr;
    return true;
#endif
}

ref_arithmetic arithmetic_of(ggml_backend_t device) {
    const auto kind = device ? ggml_backend_dev_type(ggml_backend_get_device(device)) : GGML_BACKEND_DEVICE_TYPE_CPU;
    if (kind != GGML_BACKEND_DEVICE_TYPE_CPU && kind != GGML_BACKEND_DEVICE_TYPE_ACCEL) {
        return REF_HALF_FOR_ALL;
    }
    return ggml_cpu_has_fp16_va() || ggml_cpu_has_sve() ? REF_HALF_FOR_F16 : REF_SINGLE;
}

// The builder of an op and those of the options that the case uses.
std::vector<builder> steps_of(const std::string & op, const call & built) {
    std::vector<builder> steps = {builders.count(op) ? builders[op] : nullptr};
    for (auto next = builders.upper_bound(op + "."); next != builders.end() && next->first.rfind(op + ".", 0) == 0;
         next++) {
        const std::string option = next->first.substr(op.size() + 1);
        if (built[option] || built.real(option.c_str()) != 0) {
            steps.push_back(next->second);
        }
    }
    return steps;
}

// False if this side lacks the op, one of its options or one of its types.
bool build(const std::string & op, call & built) {
    for (operand & each : built.operands) {
        const auto type = types.find(each.type_name);
        if (type == types.end() || !each.fits(type->second)) {
            return false;
        }
        each.declare(built.ctx, type->second);
    }
    const std::vector<builder> steps = steps_of(op, built);
    if (std::count(steps.begin(), steps.end(), nullptr) > 0) {
        return false;
    }
    for (int copies = built.whole("twice") ? 2 : 1; copies > 0; copies--) {
        built.earlier = built.result;
        for (const builder step : steps) {
            built.result = step(built);
        }
    }
    return true;
}

struct wanted {
    std::vector<uint32_t> threads;
    uint32_t paced_threads;
    bool has_reference, sends_values;
};

void run(const std::string & op, call & built, const wanted & asked, ggml_backend_t device) {
    write(record::running);
    execution graph(built, *memory, device);
    if (!graph.prepare()) {
        return write(record::refused);
    }
    std::vector<ref_operand> operands;
    std::vector<ref_parameter> parameters;
    uint64_t decoded_by_subject = 0;
    for (const operand & each : built.operands) {
        operands.push_back(each.for_reference());
        decoded_by_subject += each.source && !each.source->format ? each.source->fingerprint : 0;
    }
    for (const auto & [name, value] : built.parameters) {
        parameters.push_back({name.c_str(), double(float(value))});
    }
    const ref_format * format = pools::format_of(built.result->type);
    const int64_t * shape = built.result->ne;
    const ref_case described = {op.c_str(),
                                operands.data(),
                                operands.size(),
                                parameters.data(),
                                parameters.size(),
                                arithmetic_of(device),
                                format ? format->storage : REF_BLOCKS,
                                {shape[0], shape[1], shape[2], shape[3]}};
    meter outputs(described, built.result, graph.is_prefilled(), *memory);
    for (size_t place = 0; place < asked.threads.size(); place++) {
        const uint32_t threads = asked.threads[place];
        write(record::running);
        run_facts facts = graph.run(int(threads), threads == asked.paced_threads);
        const stopped_clock ours;
        const uint8_t * output = outputs.unpack(graph.output().start);
        write(record::ours);
        // Only now, when the subject has checked the shapes.
        if (place == 0) {
            const bool has_reference = asked.has_reference && outputs.consult_reference();
            write(record::inputs);
            write(has_reference);
            write(outputs.is_flat());
            write(decoded_by_subject);
            write(uint32_t(outputs.size()));
            write(ref_unit(described.output));
        }
        if (place + 1 == asked.threads.size() && facts.harm == damage::none && !graph.are_inputs_intact()) {
            facts.harm = damage::input;
        }
        const measures found = outputs.measure(output);
        write(record::run);
        write(threads);
        write(facts.workers);
        write(facts.harm);
        write(found);
    }
    if (asked.sends_values) {
        const std::vector<float> values(outputs.first_values(), outputs.first_values() + outputs.size());
        write(record::values);
        write_list(values.data(), values.size());
    }
    // The buffers are the subject's to free.
    write(record::running);
}

}  // namespace

std::string start(const std::vector<std::string> &) {
    // Stacks of threads and a driver's mappings count as memory too. The tensors are limited by the arena.
    lift_memory_limit();
    ggml_cpu_init();
    builders = all_builders();
    inputs = std::make_unique<pools>();
    memory = &arena::reserve(size_t(1) << 32);
    std::string features;
    for (const auto & [name, step] : builders) {
        features += step ? name + " " : "";
    }
    for (int id = 0; id < GGML_TYPE_COUNT; id++) {
        const ggml_type type = ggml_type(id);
        const ggml_type_traits * traits = ggml_get_type_traits(type);
        if (!traits->type_name || traits->blck_size == 0) {
            continue;
        }
        if (pools::can_decode(type, "sketch")) {
            types[traits->type_name] = type;
            features += "type:" + std::string(traits->type_name) + ":" + std::to_string(traits->blck_size) + ":" +
                        std::to_string(traits->type_size) + " ";
        }
    }
#ifndef GGML_KQ_MASK_PAD
    features += "unpadded-mask";
#endif
    return features;
}

void serve(reader & request) {
    const std::string op = request.text();
    call built;
    for (uint32_t count = request.u32(); count > 0; count--) {
        built.operands.emplace_back(request);
    }
    for (uint32_t count = request.u32(); count > 0; count--) {
        const std::string name = request.text();
        built.parameters[name] = request.read<double>();
    }
    const uint32_t seed = request.u32();
    const wanted asked = {request.list<uint32_t>(), request.u32(), request.flag(), request.flag()};

    ggml_backend_t device = nullptr;
    if (request.flag() && !open_device(device)) {
        return;
    }
    memory->release_all();
    const region records = memory->take(ggml_tensor_overhead() * 64 + ggml_graph_overhead_custom(64, false));
    const std::unique_ptr<ggml_context, decltype(&ggml_free)> context(ggml_init({records.room, records.start, true}),
                                                                      ggml_free);
    built.ctx = context.get();
    write(record::building);
    if (!build(op, built)) {
        return write(record::lacks);
    }
    // This calls the subject's decoder for the types that the reference does not know.
    write(record::running);
    for (operand & each : built.operands) {
        each.choose_rows(*inputs, seed);
    }
    run(op, built, asked, device);
}

}  // namespace pinproof
