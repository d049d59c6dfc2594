use super::*;
use crate::kernels::case::{F32, Operand};
use crate::kernels::report::{Damage, Measures, Number};
use pinproof_core::probe::Ending;

type Edit = fn(&mut Report);

const OUTPUTS: f64 = 512.0;
const SOUND: Edit = |_| ();

/// Right on 1 and on 2 threads, with outputs near 1.
fn report(edits: &[Edit]) -> Report {
    let measures = Measures {
        bits: 1,
        pattern: 0,
        unwritten: 0,
        not_finite: 0,
        not_zero: 512,
        beyond_bound: 0,
        unlike_first: 0,
        worst_place: 0,
        worst: 0.25,
        value: Number(1.0),
        expected: Number(1.0),
        bound: 1.0,
        largest_error: 0.0,
        squared_error: 0.0,
        squared_value: OUTPUTS,
        largest_change: 0.0,
    };
    let inputs = Inputs { has_reference: true, is_flat: false, decoded_by_subject: 0, outputs: 512, unit: 1e-7 };
    let runs = [1, 2].map(|threads| Run { threads, workers: 0, damage: Damage::None, measures }).into();
    let mut report = Report { outcome: Outcome::Runs, inputs: Some(inputs), runs, values: Vec::new() };
    edits.iter().for_each(|edit| edit(&mut report));
    report
}

fn in_all(report: &mut Report, edit: impl Fn(&mut Measures)) {
    report.runs.iter_mut().for_each(|run| edit(&mut run.measures));
}

fn inputs(report: &mut Report) -> &mut Inputs {
    report.inputs.as_mut().unwrap()
}

fn ends(report: &mut Report, outcome: Outcome, runs: usize) {
    report.outcome = outcome;
    report.runs.truncate(runs);
}

fn wrong_by(report: &mut Report, worst: f64, count: u32) {
    in_all(report, |measures| (measures.worst, measures.beyond_bound) = (worst, count));
}

fn errs_by(report: &mut Report, error: f64) {
    in_all(report, |measures| measures.squared_error = error * error * OUTPUTS);
}

const WRONG: Edit = |report| wrong_by(report, 2.0, 1);
const UNWRITTEN: Edit = |report| in_all(report, |measures| measures.unwritten = 1);
const OVERRUNS: Edit = |report| report.runs[1].damage = Damage::PastOutput;
const OTHER_BITS: Edit = |report| in_all(report, |measures| measures.bits = 2);
const SECOND_VARIES: Edit = |report| (report.runs[1].measures.unlike_first, report.runs[1].measures.bits) = (1, 3);
const SECOND_WRONG: Edit = |report| report.runs[1].measures.beyond_bound = 1;
const CRASHES: Edit = |report| ends(report, Outcome::Fails(Ending::Crashed("abort".into())), 0);
const SECOND_CRASHES: Edit = |report| ends(report, Outcome::Fails(Ending::Crashed("abort".into())), 1);
const REFUSES: Edit = |report| ends(report, Outcome::Refuses, 0);
const REJECTS: Edit = |report| ends(report, Outcome::Rejects(Ending::Crashed("abort".into())), 0);
const NO_REFERENCE: Edit = |report| inputs(report).has_reference = false;
const EXACT: Edit = |report| inputs(report).unit = 0.0;

fn case(fill: Fill) -> Case {
    let operands = vec![Operand::new("a", F32, [512, 1, 1, 1]).filled(fill)];
    Case { op: "soft_max".parse().unwrap(), operands, parameters: Default::default(), seed: 0, threads: vec![1, 2] }
}

/// `values` are the outputs, should they be asked for.
fn judged(fill: Fill, sides: [&[Edit]; 2], values: [&[f32]; 2]) -> Vec<Contrast> {
    judge(&case(fill), &sides.map(report), |_| Ok(values.map(<[f32]>::to_vec))).unwrap()
}

fn told(contrasts: &[Contrast]) -> String {
    contrasts
        .iter()
        .map(|contrast| format!("{} {}", contrast.class.name(), contrast.check))
        .collect::<Vec<_>>()
        .join(", ")
}

fn assert_told(rows: &[(&[Edit], &[Edit], &str)]) {
    for (row, (base, head, expected)) in rows.iter().enumerate() {
        assert_eq!(told(&judged(Fill::Ones, [base, head], [&[1.0], &[2.0]])), *expected, "row {row}");
    }
}

#[test]
fn a_fault_is_put_down_to_the_side_that_has_it() {
    assert_told(&[
        (&[], &[], ""),
        (&[], &[WRONG, OTHER_BITS], "regressed reference"),
        (&[WRONG], &[OTHER_BITS], "fixed reference"),
        (&[WRONG], &[|report| wrong_by(report, 4.0, 1)], "preexisting reference"),
        (&[WRONG], &[|report| wrong_by(report, 4.1, 1)], "changed reference"),
        (&[WRONG], &[UNWRITTEN], "changed reference"),
        (&[], &[OVERRUNS], "regressed memory"),
        (&[], &[SECOND_VARIES], "regressed threads"),
        (&[SECOND_VARIES], &[SECOND_VARIES], "preexisting threads"),
        (&[], &[CRASHES], "regressed outcome"),
        (&[CRASHES], &[], "fixed outcome"),
        (&[SECOND_CRASHES], &[CRASHES], "changed outcome"),
        (&[CRASHES], &[SECOND_CRASHES], "preexisting outcome"),
        (&[CRASHES], &[CRASHES], "preexisting outcome"),
        (&[CRASHES], &[REFUSES], "fixed outcome"),
        (&[REFUSES], &[CRASHES], "changed outcome"),
    ]);
}

#[test]
fn a_side_that_fails_earlier_has_neither_kept_nor_mended_a_property() {
    assert_told(&[
        (&[WRONG], &[REFUSES], "changed support"),
        (&[WRONG], &[SECOND_CRASHES], "regressed outcome"),
        (&[SECOND_VARIES], &[WRONG], "regressed reference"),
        (&[SECOND_VARIES], &[OVERRUNS], "regressed memory, fixed threads"),
        (&[OVERRUNS], &[WRONG], "fixed memory, regressed reference"),
        (&[WRONG], &[OVERRUNS], "regressed memory, fixed reference"),
        (&[WRONG], &[SECOND_VARIES], "fixed reference, benign threads"),
        (&[WRONG], &[SECOND_VARIES, SECOND_WRONG], "fixed reference, changed threads"),
        (&[REFUSES], &[WRONG], "changed reference, benign support"),
        (&[SECOND_CRASHES], &[WRONG], "fixed outcome, changed reference"),
        (&[SECOND_VARIES], &[SECOND_VARIES, SECOND_WRONG], "regressed threads"),
        (&[SECOND_VARIES, SECOND_WRONG], &[SECOND_VARIES, SECOND_WRONG], "preexisting threads"),
    ]);
    let kinds = |head: &[Edit]| judged(Fill::Ones, [&[], head], [&[], &[]]).remove(0).kinds;
    assert_eq!([&*kinds(&[SECOND_VARIES])[0], &*kinds(&[SECOND_VARIES, SECOND_WRONG])[0]], ["same bits", "right"]);
}

#[test]
fn only_running_less_is_a_change_in_support() {
    assert_told(&[
        (&[], &[REFUSES], "changed support"),
        (&[REFUSES], &[REJECTS], "changed support"),
        (&[REJECTS], &[REFUSES], "benign support"),
        (&[REFUSES], &[REFUSES], ""),
    ]);
}

#[test]
fn other_bits_are_benign_only_where_they_are_shown_to_be_no_worse() {
    const FEWER: Edit = |report| inputs(report).outputs = 511;
    const COARSE: Edit = |report| errs_by(report, 1.0);
    assert_told(&[
        (&[], &[OTHER_BITS], "benign bits"),
        (&[], &[|report| inputs(report).decoded_by_subject = 1], "changed format"),
        (&[], &[FEWER], "changed shape"),
        (&[NO_REFERENCE], &[NO_REFERENCE, OTHER_BITS], "changed values"),
        (&[EXACT], &[EXACT, OTHER_BITS], "changed values"),
        (&[], &[OTHER_BITS, |report| in_all(report, |measures| measures.pattern = 1)], "changed values"),
        // Accuracy, at each of its thresholds.
        (&[COARSE], &[OTHER_BITS, |report| errs_by(report, 1.76)], "changed accuracy"),
        (&[COARSE], &[OTHER_BITS, |report| errs_by(report, 1.75)], "benign bits"),
        (&[], &[OTHER_BITS, |report| errs_by(report, 1.0 / 4095.0)], "changed accuracy"),
        (&[], &[OTHER_BITS, |report| errs_by(report, 1.0 / 4096.0)], "benign bits"),
        (&[FEWER], &[FEWER, OTHER_BITS, COARSE], "benign bits"),
        // Both are wrong alike on the first run.
        (&[WRONG], &[OTHER_BITS, |report| wrong_by(report, 4.0, 2)], "preexisting reference, benign bits"),
        (&[WRONG], &[OTHER_BITS, |report| wrong_by(report, 2.0, 3)], "preexisting reference, changed values"),
        (
            &[WRONG],
            &[WRONG, SECOND_VARIES, |report| report.runs[1].measures.worst = 4.1],
            "preexisting reference, changed values",
        ),
        // A mended fault excuses the runs that it spoiled, and not the first.
        (&[SECOND_VARIES], &[], "fixed threads"),
        (&[SECOND_VARIES], &[OTHER_BITS], "fixed threads, benign bits"),
        (&[], &[OVERRUNS, OTHER_BITS], "regressed memory"),
    ]);
}

#[test]
fn values_are_compared_to_the_rounding_of_their_size() {
    let of = |fill, unit: Edit, values: [&[f32]; 2]| {
        judged(fill, [&[NO_REFERENCE, unit], &[NO_REFERENCE, unit, OTHER_BITS]], values)
    };
    let (edge, infinity) = (1.0 + 1.0 / 65_536.0, f32::INFINITY);
    for (fill, unit, values, expected) in [
        (Fill::Ones, SOUND, [&[1.0, infinity, f32::NAN][..], &[edge, infinity, f32::NAN]], "benign bits"),
        (Fill::Ones, SOUND, [&[-1000.0], &[-1000.01]], "benign bits"),
        (Fill::Ones, SOUND, [&[1.0], &[1.001]], "changed values"),
        (Fill::Extreme, SOUND, [&[1.0], &[1.001]], "benign bits"),
        (Fill::Ones, EXACT, [&[1.0], &[edge]], "changed values"),
        (Fill::Ones, SOUND, [&[infinity], &[1.0]], "changed values"),
        (Fill::Ones, SOUND, [&[f32::NAN], &[1.0]], "changed values"),
        (Fill::Ones, SOUND, [&[1.0], &[f32::NAN]], "changed values"),
        // The difference did not show again, or not in as many outputs.
        (Fill::Ones, SOUND, [&[1.0], &[1.0]], "changed bits"),
        (Fill::Ones, SOUND, [&[1.0], &[1.0, 1.0]], "changed bits"),
    ] {
        assert_eq!(told(&of(fill, unit, values)), expected, "{values:?}");
    }
    let [base, head] = &of(Fill::Ones, SOUND, [&[1.0; 20], &[2.0; 20]])[0].observations;
    assert_eq!((&*head.summary, base.detail.lines().count()), ("2.0 at output 0 on 1 thread", 8));
}

#[test]
fn contrasts_are_alike_by_check_class_and_kinds() {
    let of = |head: Edit| judged(Fill::Ones, [&[], &[head]], [&[], &[]]).remove(0);
    assert!(of(WRONG).is_like(&of(|report| wrong_by(report, 9.0, 9))) && !of(WRONG).is_like(&of(UNWRITTEN)));
}
