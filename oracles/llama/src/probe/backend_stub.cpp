// A loadable backend with one device that does nothing, built against the side's own interface.
#include "backend_stub.h"

#include "ggml-backend-impl.h"

#include <cstdlib>

// Not static, or the compiler would take its first values for constants.
__attribute__((visibility("hidden"))) stub_settings settings = {PINPROOF_STUB_MARK, "", "", 0, 0, stub_defect::none};

static ggml_backend_reg backend;
static ggml_backend_device device;

extern "C" int ggml_backend_score() {
    return settings.score;
}

extern "C" ggml_backend_reg_t ggml_backend_init() {
    if (!settings.name[0]) {
        std::abort();  // also makes the C library a dependency, which a defect can then take away
    }
    backend.api_version =
        GGML_BACKEND_API_VERSION + (settings.defect == stub_defect::other_version ? settings.score % 2 * 2 - 1 : 0);
    backend.context = settings.description;
    backend.iface.get_name = [](ggml_backend_reg_t) -> const char * { return settings.name; };
    backend.iface.get_device_count = [](ggml_backend_reg_t) -> size_t { return 1; };
    backend.iface.get_device = [](ggml_backend_reg_t, size_t index) {
        if (index > 0) {
            std::abort();  // as real backends do
        }
        return &device;
    };
    device.reg = &backend;
    device.iface.get_name = [](ggml_backend_dev_t) -> const char * { return settings.name; };
    device.iface.get_description = [](ggml_backend_dev_t) -> const char * { return settings.description; };
    device.iface.get_type = [](ggml_backend_dev_t) {
        return static_cast<enum ggml_backend_dev_type>(settings.device_type);
    };
    // The probe only asks which device it came from.
    device.iface.init_backend = [](ggml_backend_dev_t own, const char *) {
        return reinterpret_cast<ggml_backend_t>(own);
    };
    return settings.defect == stub_defect::null_backend ? nullptr : &backend;
}
