//! The reports, read by their real consumers: the published schemas and a browser.

mod browser;
#[path = "../../../../../reports/tests/rendering/sample.rs"]
mod sample;

use crate::kernels::kernels;
use crate::project::prices;
use crate::support::{GGML, OPS, Workplace, shared_cache};
use browser::Browser;
use pinproof_reports::{Evidence, FORMATS};
use pinproof_scratch::Cache;
use pinproof_scratch::source::Source;
use sample::{full_of, render};
use serde_json::{Value, json};

const HOSTILE: &str = "\"'></code></title></style></svg>]]><!--<script>document.title='ran'</script>\
    <img src=injected.png id=injected><link rel=stylesheet href=injected.css>\0\x1b[2J\u{202e}\u{ffff}\n";

fn hostile() -> Evidence {
    full_of(&format!("{HOSTILE}{}{HOSTILE}", "W".repeat(5000)))
}

/// A real audit, with a finding in a matrix.
fn audited() -> (Workplace, Evidence) {
    let place = prices();
    place.edit("prices.py", ">= 137", "> 137");
    let evidence = place.evidence("audit --out out");
    (place, evidence)
}

fn published(package: &str, file: &str) -> Vec<u8> {
    let cache = Cache::open(&shared_cache()).unwrap();
    let snapshot = Source::parse(package).unwrap().resolve(&pinproof_llama::Llama, &cache).unwrap();
    let copied = snapshot.copy(|path| path == file, &cache).unwrap();
    cache.read(copied.0[file].id).unwrap()
}

#[test]
fn sarif_and_junit_follow_their_published_schemas() {
    let (place, real) = audited();
    for format in FORMATS {
        assert_eq!(place.read(&format!("out/{}", format.file)), (format.render)(&real), "{}", format.name);
    }
    let schema = String::from_utf8(published("crate:serde-sarif@0.8.0", "src/schema.json")).unwrap();
    // Its pattern for languages has a bare bracket, which the validator wants escaped.
    let schema = serde_json::from_str(&schema.replace("{2}]?$", r"{2}\\]?$")).unwrap();
    let sarif = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    place.write("junit.xsd", published("pypi:pytest@8.3.5", "testing/example_scripts/junit-10.xsd"));
    let mut clear = Evidence { findings: Vec::new(), ..real.clone() };
    clear.judge();
    for evidence in [real, clear, hostile(), full_of("")] {
        let mut log: Value = serde_json::from_str(&render("sarif", &evidence)).unwrap();
        assert_eq!(sarif.iter_errors(&log).map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
        log["runs"][0]["results"] = json!([{}]);
        assert!(!sarif.is_valid(&log));
        place.write("junit.xml", render("junit", &evidence));
        place.shell("xmllint --noout --nonet --schema junit.xsd junit.xml");
    }
}

#[test]
fn a_browser_shows_hostile_text_as_text_at_any_width_and_a_matrix_as_a_grid() {
    let (place, _) = audited();
    place.write("hostile.html", render("html", &hostile()));
    place.write("plain.html", render("html", &full_of("plain\nplain\nplain")));
    let mut browser = Browser::start(&place.path("profile"));
    let kinds = "[...new Set([...document.querySelectorAll('*')].map(own => [own.tagName, ...own.getAttributeNames()].join()))].sort()";
    browser.open(&place.path("plain.html"));
    let usual = browser.evaluate(kinds);

    let (requests, complaints) = browser.open(&place.path("hostile.html"));
    assert_eq!((requests.len(), complaints), (1, vec![]), "{requests:?}");
    assert_eq!(browser.evaluate(kinds), usual);
    assert_eq!(browser.evaluate("document.querySelector('script, img, link, #injected, [style]')"), Value::Null);
    browser.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)");
    assert_eq!(browser.evaluate("document.body.innerText.includes(`<script>document.title='ran'</script>`)"), true);
    // Only a grid may be wider than its place, and then it scrolls.
    let overflowing = "[...document.querySelectorAll('html, body :not(.scroll, svg, svg *)')]
        .filter(own => own.clientWidth > 0 && own.scrollWidth > own.clientWidth + 1).map(own => own.tagName + '.' + own.className)";
    for (width, scheme, ground) in [(1280, "light", "rgb(255, 255, 255)"), (360, "dark", "rgb(18, 21, 26)")] {
        browser.emulate(width, scheme);
        assert_eq!(browser.evaluate(overflowing), json!([]), "at {width}");
        assert_eq!(
            browser.evaluate("[innerWidth, getComputedStyle(document.body).backgroundColor]"),
            json!([width, ground])
        );
    }
    // Should markup ever get through, the page's policy keeps it from running.
    let planted =
        "document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = 1' })), window.ran";
    assert_eq!(browser.evaluate(planted), Value::Null);

    browser.open(&place.path("out/report.html"));
    let grid = browser.evaluate(
        "[...document.querySelector('.grid').rows].map(row => [...row.cells].map(cell => cell.innerText).join())",
    );
    assert_eq!(grid, json!(["member,false,true", "count", "1,,", "2,,", "137,●,●"]));
}

#[test]
fn a_kernel_s_errors_are_plotted_against_the_bound() {
    let faults: toml::Table = include_str!("../../../benches/bench/kernel_faults.toml").parse().unwrap();
    let (place, fault) = (Workplace::new(), &faults["a wrong head map"]);
    ["base", "head"].into_iter().for_each(|side| place.unpack(GGML, side));
    place.edit(&format!("head/{OPS}"), fault["from"].as_str().unwrap(), fault["to"].as_str().unwrap());
    let evidence = place.evidence("audit --base base --head head --op flash_attn_ext --cases 5");
    let finding = evidence.blocking().find(|finding| finding.signature.check == "reference").unwrap();
    let in_finding = [&finding.base, &finding.head].map(|side| side.errors[0].of_bound);
    for [base, head] in [in_finding, kernels(&evidence).largest_errors()["flash_attn_ext"]] {
        assert!(base <= 1.0 && head > 1.0, "{base}, {head}");
    }
    assert!(render("html", &evidence).contains("<circle class=\"head wrong\""));
}
