//! The module directories that the builders are given: a fixed set, and generated ones of near-miss names.

use pinproof_core::Choices;
use pinproof_scratch::fixture::{Fixture, Inside, Mode, Place};

pub const ANDROID_VARIANTS: [&str; 7] = [
    "android_armv8.0_1",
    "android_armv8.2_1",
    "android_armv8.2_2",
    "android_armv8.6_1",
    "android_armv9.0_1",
    "android_armv9.2_1",
    "android_armv9.2_2",
];
const OTHER_VARIANTS: [&str; 9] = [
    "linux_armv8.2_2",
    "linux_armv8.6_1",
    "linux_armv9.2_1",
    "armv8.2_2",
    "armv8.6_1",
    "haswell",
    "zen4",
    "x64",
    "android_armv7_9",
];
const ODD_SUFFIXES: [&str; 14] =
    ["a", "", "-", "a-b", "B", "_", ".", "1.2", "a b", "é", "\u{ff5e}", "😀", "a\\b", "a\nb"];
/// Some patterns take time that doubles with each segment, so more would only test patience.
const MOST_SEGMENTS: usize = 12;

fn inside(name: impl Into<String>) -> Inside {
    name.into().try_into().expect("a plain name")
}

/// `~` stands for `libggml-cpu`, and such a name gets `.so` unless it has a `!` at its end.
fn holding(names: &str) -> Fixture {
    let expand = |name: &str| match (name.strip_suffix('!'), name.contains('~')) {
        (None, true) => name.replace('~', "libggml-cpu") + ".so",
        (exact, _) => exact.unwrap_or(name).replace('~', "libggml-cpu"),
    };
    Fixture { files: names.split_whitespace().map(|name| inside(expand(name))).collect(), ..Fixture::default() }
}

/// Each with its label, and the lookup directories that go with it.
pub fn fixed() -> Vec<(&'static str, Fixture, Vec<Fixture>)> {
    let place = |is| Fixture { is, ..Fixture::default() };
    let with_mode = |mode| Fixture { mode: Some(Mode(mode)), ..holding("~ ~-x libllamadart_v2.so") };
    let links = [
        ("libggml-cpu-link.so", "target"),
        ("libggml-cpu-dangling.so", "nothing"),
        ("libggml-cpu-loop.so", "libggml-cpu-loop.so"),
    ];
    let core = "libggml.so libggml-base.so libllamadart.so libmtmd.so";
    let directories = [
        ("no directory", place(Place::None)),
        ("empty directory", holding("")),
        ("missing directory", place(Place::Missing)),
        ("file for a directory", place(Place::File)),
        ("mode 000", with_mode(0o000)),
        ("mode 111", with_mode(0o111)),
        (
            "baseline bundle",
            holding(&format!(
                "~ {core} libggml-vulkan.so libggml-cuda-12.so libggml-blas.so libggml-opencl.so libggml-hip.so"
            )),
        ),
        ("x64 variants", holding("~ ~-zen4 ~-haswell")),
        ("Linux variants and baseline", holding("~ ~-linux_armv8.2_2 ~-linux_armv8.6_1")),
        ("Linux variants", holding("~-linux_armv8.2_2 ~-linux_armv8.6_1")),
        ("unlisted variants", holding("~ ~-linux_armv8.2_2 ~-linux_armv9.2_1 ~-armv8.2_2")),
        ("Android variants", holding(&format!("~ ~-android_armv7_9 ~-{}", ANDROID_VARIANTS.join(" ~-")))),
        (
            "near misses",
            holding(
                "~-- ~-LINUX_ARMV8.6_1 ~-a-b ~extra ~.so.0! ~- ~_x LIBGGML-CPU.SO libllamadart_v2.so libllamadart-1.2.so libmtmd-helper.so libmtmd_x.so libmtmd-1.2.so",
            ),
        ),
        (
            "links",
            Fixture {
                links: links.map(|(name, target)| (inside(name), target.into())).into(),
                ..holding("target ~.so/! below/~-deep")
            },
        ),
        (
            "Apple bundle",
            holding(
                "~.dylib! libggml-metal.dylib libggml.dylib libggml-base.dylib libllamadart-x.dylib libmtmd.dylib libmtmd-x.dylib ~-stray",
            ),
        ),
        (
            "Windows bundle",
            holding(
                "ggml.dll ggml-base.dll ggml-cpu.dll ggml-cpu-x64.dll ggml-cuda.dll llamadart_wrapper.dll llamadart-x.dll mtmd-x.dll cudart64_12.dll",
            ),
        ),
        ("dotted backend", holding("libggml-aXb.so libggml-a.b-1.so libggml-aXb.dylib ggml-aXb.dll")),
        ("several lookups", holding(core)),
        ("many segments", holding(&format!("~{}.txt!", "-a".repeat(MOST_SEGMENTS)))),
    ];
    let with_lookups = |(label, directory): (&'static str, Fixture)| {
        let own = (directory.is != Place::None).then(|| directory.clone()).into_iter();
        let more =
            [directory.clone(), with_mode(0), holding("libllamadart_own.so libllamadart_own.dylib llamadart_own.dll")];
        (label, directory, own.chain(more.into_iter().filter(|_| label == "several lookups")).collect())
    };
    directories.into_iter().map(with_lookups).collect()
}

/// A name that mostly has the right parts for `stem` on `os`, and often one wrong.
fn near_miss(choices: &mut Choices, os: &str, stem: &str) -> String {
    let (prefix, extension) = match os {
        "windows" => ("", ".dll"),
        "macos" | "ios" => ("lib", ".dylib"),
        _ => ("lib", ".so"),
    };
    let mut mostly =
        |usual: &str, others: &[&str]| choices.maybe(8, |choices| choices.pick(others)).unwrap_or(usual).to_owned();
    let (prefix, separator) = (mostly(prefix, &["", "lib", "xlib", ".lib"]), mostly("-", &["_", "", ".", "--"]));
    let stem = mostly(stem, &["ggml", "ggml-cpu", "ggml-base", "llamadart", "mtmd", "ggml-aXb"]);
    let extension = mostly(extension, &[".so", ".dylib", ".dll", ".so.0", ".SO", "", "Xso", ".so\n"]);
    let suffixes: &[&str] = [&OTHER_VARIANTS[..], &ANDROID_VARIANTS, &ODD_SUFFIXES][choices.weighted(&[35, 25, 40])];
    let suffix = choices.maybe(80, |choices| choices.pick(suffixes));
    let suffix = suffix
        .map_or(String::new(), |own| separator + &if choices.chance(10) { own.to_uppercase() } else { own.into() });
    let name = format!("{prefix}{stem}{suffix}{extension}");
    if choices.chance(3) { name.to_uppercase() } else { name }
}

pub fn generated(choices: &mut Choices, os: &str, stem: &str) -> Fixture {
    let (mut fixture, mut taken) = (Fixture::default(), Vec::new());
    choices.list(0..=8, 78, |choices| {
        let (name, kind) = (near_miss(choices, os, stem), choices.weighted(&[88, 3, 3, 3, 3]));
        if !taken.contains(&name) {
            match kind {
                0 => fixture.files.push(inside(&name)),
                1 => fixture.files.push(inside(format!("{name}/"))),
                2 => _ = fixture.links.insert(inside(&name), "nothing".into()),
                3 => _ = fixture.links.insert(inside(&name), name.clone()),
                _ => _ = fixture.links.insert(inside(&name), taken.first().cloned().unwrap_or(".".into())),
            }
            taken.push(name);
        }
    });
    Fixture { mode: choices.maybe(5, |choices| Mode(choices.pick(&[0o000, 0o111, 0o555]))), ..fixture }
}
