// A stand-in for the device that backend samplers run on, and for the memory of their graphs.
#pragma once

#include "operations.h"

#include "ggml-backend-impl.h"

#include <memory>

// All that samplers need of ggml-backend.cpp. Weak, so that the real ones win if the build is widened.
extern "C" {

__attribute__((weak)) ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t type) {
    return type->device;
}

__attribute__((weak)) bool ggml_backend_dev_supports_op(ggml_backend_dev_t device, const ggml_tensor * op) {
    return device->iface.supports_op(device, op);
}

__attribute__((weak)) const char * ggml_backend_dev_name(ggml_backend_dev_t device) {
    return device->iface.get_name(device);
}

__attribute__((weak)) void ggml_backend_tensor_set(ggml_tensor * tensor, const void * data, size_t offset,
                                                   size_t size) {
    GGML_ASSERT(tensor && tensor->buffer && offset + size <= ggml_nbytes(tensor));
    tensor->buffer->iface.set_tensor(tensor->buffer, tensor, data, offset, size);
}
}

namespace pinproof {

// Mirrors Device in case.rs. None supports only some ops: which ones a graph uses is no behaviour.
enum class device_kind : uint8_t { capable, host, incapable };

class device {
public:
    explicit device(device_kind kind) {
        own.context = kind == device_kind::incapable ? nullptr : this;
        own.iface.get_name = [](auto...) { return "pinproof"; };
        own.iface.supports_op = [](ggml_backend_dev_t self, const ggml_tensor *) { return self->context != nullptr; };
        type.device = kind == device_kind::host ? nullptr : &own;
        buffer.buft = &type;
        buffer.iface.set_tensor = [](ggml_backend_buffer_t, ggml_tensor * to, const void * data, size_t offset,
                                     size_t size) { std::memcpy(static_cast<char *>(to->data) + offset, data, size); };
    }

    device(const device &) = delete;

    ggml_backend_buffer_type type = {};
    ggml_backend_buffer buffer = {};

private:
    ggml_backend_device own = {};
};

class graph {
public:
    explicit graph(size_t most_nodes)
        : context(ggml_init(
              {most_nodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(most_nodes, false), nullptr, true})),
          nodes(ggml_new_graph_custom(context, most_nodes, false)) {}

    graph(const graph &) = delete;

    ~graph() { ggml_free(context); }

    void allocate(device & on) {
        size_t size = 0;
        each_tensor([&](ggml_tensor * tensor) { size += tensor->view_src ? 0 : room_for(tensor); });
        memory.resize(size);
        char * next = memory.data();
        each_tensor([&](ggml_tensor * tensor) {
            tensor->buffer = &on.buffer;
            tensor->data = tensor->view_src ? static_cast<char *>(tensor->view_src->data) + tensor->view_offs : next;
            next += tensor->view_src ? 0 : room_for(tensor);
        });
    }

    // ggml's allocator lets other tensors overwrite a leaf that is not marked as an input.
    void spoil_unmarked() {
        each_tensor([](ggml_tensor * tensor) {
            if (tensor->op == GGML_OP_NONE && !tensor->view_src && !(tensor->flags & GGML_TENSOR_FLAG_INPUT)) {
                std::memset(tensor->data, 0x7F, ggml_nbytes(tensor));
            }
        });
    }

    // Makes a later write to one of its inputs abort, where freeing it would leave the result to chance.
    void retire() {
        each_tensor([](ggml_tensor * tensor) { tensor->buffer = nullptr; });
    }

    ggml_context * const context;
    ggml_cgraph * const nodes;

private:
    static size_t room_for(const ggml_tensor * tensor) { return GGML_PAD(ggml_nbytes(tensor), 8); }

    template <typename Action>
    void each_tensor(Action action) {
        for (ggml_tensor * tensor = ggml_get_first_tensor(context); tensor;
             tensor = ggml_get_next_tensor(context, tensor)) {
            action(tensor);
        }
    }

    std::vector<char> memory;
};

}  // namespace pinproof
