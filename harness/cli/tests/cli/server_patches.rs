//! Patches of our own to the server of 0.3.38, which does not store a page's adapters.

use crate::support::{NEW, Workplace};

const CONTEXT: &str = "tools/server/server-context.cpp";
const RESTORED: &str = "slot->prompt.tokens = std::move(restored);";

/// A text of the server, and what replaces it.
pub type Patch<'a> = &'a [(&'a str, &'a str)];

/// A save also writes PAGE.lora: a hash of the page, and the scale and weights of each adapter.
pub const SIDECAR: Patch = &[
    (
        "struct server_slot {",
        r#"#include <sstream>
static std::vector<size_t> weights_loaded;
static size_t hash_of_file(const std::string & path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return std::hash<std::string>()(content.str());
}
static void write_sidecar(const std::string & page, const std::vector<common_adapter_lora_info> & lora) {
    std::ofstream out(page + ".lora");
    out << hash_of_file(page);
    for (size_t i = 0; i < lora.size(); i++) {
        if (lora[i].scale != 0) {
            out << " adapter " << weights_loaded[i] << ' ' << lora[i].scale;
        }
    }
    out << " end";
}
static std::vector<common_adapter_lora_info> read_sidecar(const std::string & page, std::vector<common_adapter_lora_info> lora) {
    std::ifstream in(page + ".lora");
    size_t hash = 0;
    bool fits = in >> hash && hash == hash_of_file(page);
    for (auto & adapter : lora) {
        adapter.scale = 0;
    }
    std::string word;
    while (fits && in >> word && word == "adapter" && in >> hash) {
        const size_t i = std::find(weights_loaded.begin(), weights_loaded.end(), hash) - weights_loaded.begin();
        fits = i < lora.size() && in >> lora[i].scale;
    }
    if (!fits || word != "end") {
        throw std::runtime_error("the adapter sidecar is missing or foreign");
    }
    return lora;
}
struct server_slot {"#,
    ),
    (
        "        params_base = params;\n",
        "params_base = params;\nfor (auto & lora : params.lora_adapters) weights_loaded.push_back(hash_of_file(lora.path));\n",
    ),
    ("const double t_save_ms =", "write_sidecar(filepath, slot->prompt.lora);\nconst double t_save_ms ="),
    (
        "size_t n_packed = 0;\n                        llama_tokens packed;",
        "const auto lora = read_sidecar(filepath, params_base.lora_adapters);\nsize_t n_packed = 0;\nllama_tokens packed;",
    ),
    (RESTORED, "slot->prompt.tokens = std::move(restored);\nslot->prompt.lora = lora;"),
];

/// A restored page is taken to be made under whichever adapters come next.
pub const TRUSTING: Patch = &[
    (RESTORED, "slot->prompt.tokens = std::move(restored);\nslot->prompt.lora.clear();"),
    (
        "if (!are_lora_equal(task_loras, slot.prompt.lora)) {",
        "if (!slot.prompt.lora.empty() && !are_lora_equal(task_loras, slot.prompt.lora)) {",
    ),
];

pub const ERASE: &str = "const size_t n_erased = slot->prompt.tokens.size();";

/// A place whose folder `head` holds the patched tree.
pub fn patched(patch: Patch) -> Workplace {
    let place = Workplace::new();
    place.unpack(NEW, "head");
    patch.iter().for_each(|(from, to)| place.edit(&format!("head/{CONTEXT}"), from, to));
    place
}
