// What tells one stub backend from another. The probe finds it by its mark in a copy of the library, and fills it in.
#pragma once

#define PINPROOF_STUB_MARK "pinproof stub settings"

// Mirrors `Defect` in backends.rs.
enum class stub_defect : unsigned char { none, no_entry_point, null_backend, other_version, missing_dependency };

struct stub_settings {
    char mark[sizeof PINPROOF_STUB_MARK];
    char name[16];
    // The number of its entry in the scene.
    char description[16];
    int score, device_type;
    stub_defect defect;
};
