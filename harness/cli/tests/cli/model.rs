//! `--model`: the user's own file.

use crate::runtime::{library, push};
use crate::support::Workplace;
use pinproof_llama::models::{Family, Model};

#[test]
fn a_damaged_model_is_refused_with_the_cause_before_anything_is_fetched() {
    let (place, whole) = (Workplace::with_empty_cache(), Model::ALL[0].to_gguf(1));
    let with = |offset: usize, bytes: &[u8]| [&whole[..offset], bytes, &whole[offset + bytes.len()..]].concat();
    let refusal = |name: &str| {
        let run = place.run(&format!("audit --base absent --head absent --suite runtime --model '{name}'"));
        assert_eq!(run.code, 2, "{}", run.stderr);
        run.stderr
    };
    for (content, cause) in [
        (Vec::new(), "it is empty"),
        (b"<!DOCTYPE html>".into(), "not a GGUF file: it starts with \"<!DOCTYPE html>\""),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n".into(), "git lfs pull"),
        (with(4, &[1]), "GGUF version 1"),
        (with(4, &[0, 0, 0, 3]), "big-endian"),
        (with(8, &[0xff; 8]), "claims 18446744073709551615 tensors"),
        (with(16, &[0xff; 4]), "claims 4294967295 metadata entries"),
        (with(24, &[0xff; 8]), "a name has 18446744073709551615 bytes"),
        (whole[..5000].into(), "cut short inside its header"),
        (whole[..whole.len() - 1].into(), "cut short: the tensor blk.1."),
        (Family::Plain.adapter(0, 1), "has the type `adapter`"),
    ] {
        place.write("my modèle.gguf", content);
        let told = refusal("my modèle.gguf");
        assert!(told.contains("--model my modèle.gguf: ") && told.contains(cause), "{told}");
    }
    assert!(refusal("absent.gguf").contains("No such file") && refusal(".").contains("a folder"));
}

#[test]
fn a_model_is_recorded_and_needed_again() {
    let place = library("");
    push(&place, "-DSHIFT=5");
    ["own.gguf", "unknown.gguf"].into_iter().for_each(|name| place.write(name, Model::ALL[0].to_gguf(1)));
    let refusal = |arguments: &str| {
        let run = place.run(arguments);
        assert_eq!(run.code, 2, "{arguments}");
        run.stderr
    };
    assert!(refusal("audit --suite pins --model own.gguf").contains("--model would not be used"));
    assert!(refusal("audit --suite runtime --model unknown.gguf").contains("unknown model architecture"));

    let options = "--suite runtime --cases 1 --model own.gguf";
    let evidence = place.evidence(&format!("audit {options}"));
    assert!(place.shell("sha256sum own.gguf").starts_with(&evidence.environment.model.unwrap().sha256));
    let replay = format!("replay {}", evidence.findings[0].id);
    assert!(place.run(&replay).code == 1 && place.run(&format!("verify {options}")).stdout.contains("VERIFIED"));

    place.write("own.gguf", Model::ALL[0].to_gguf(2));
    assert!(refusal(&replay).contains("has changed since the finding was made"));
    assert!(place.run(&format!("verify {options}")).stdout.contains("made without this --model"));
}
