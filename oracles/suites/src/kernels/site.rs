//! Where a difference lies: the op, and those of the case's types and options that it cannot do without.

use super::case::{Case, F16, F32, Fill, Layout, Operand};
use super::faults::{BITS_DEPEND_ON_THREADS, Property};
use super::judge::{Contrast, FORMAT, SUPPORT, contrasts};
use super::ops::FLASH_ATTENTION;
use super::report::{Asked, Outcome, Report, request};
use pinproof_core::probe::Ending;
use pinproof_core::{Difference, Result, Sides, narrow};

/// A fault that these show too is put down to the first of them, so that it is one finding for all types.
const PLAIN_TYPES: [&str; 5] = [F32, F16, "q8_0", "q4_0", "q4_K"];
/// Operands and parameters that a case can lose and stay valid, each before what it depends on.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "twice", "use_ref", "in_place", "precise", "repacked", "sinks", "softcap", "max_bias", "mask", "weight", "bias",
    "swapped", "descending", "factors", "attn_factor", "beta_fast", "beta_slow", "ext_factor", "freq_scale",
];
/// Data that tests a property of its own, with its name in a site.
const SPECIAL_FILLS: [(Fill, &str); 2] = [(Fill::Ones, "long sums"), (Fill::NanTail, "NaN in masked rows")];

pub fn is_narrowed(check: &str) -> bool {
    [Property::Reference.name(), Property::Finishes.name(), SUPPORT].contains(&check)
}

pub fn locate(contrast: Contrast, case: &Case, reports: &[Report; 2], sides: &mut Sides) -> Result<Difference<Case>> {
    let hangs = reports.iter().any(|report| report.outcome == Outcome::Fails(Ending::Exhausted));
    if hangs || !is_narrowed(contrast.check) {
        let site = broad_site(&contrast, case);
        return Ok(contrast.at(&site, case.clone(), reports));
    }
    let mut narrowed = None;
    let case = narrow(case.clone(), simpler, |candidate| {
        let reports = Report::read_both(&sides.ask(&request(&candidate, Asked::Measures))?)?;
        let same = contrasts(&candidate, &reports).into_iter().find(|other| other.is_like(&contrast));
        Ok(same.map(|same| narrowed = Some((same, reports))).map(|()| candidate))
    })?;
    let site = exact_site(&case);
    Ok(match narrowed {
        Some((contrast, reports)) => contrast.at(&site, case, &reports),
        None => contrast.at(&site, case, reports),
    })
}

/// For differences that may come and go, which narrowing would scatter, and for those that nearly every case shows.
fn broad_site(contrast: &Contrast, case: &Case) -> String {
    let op = case.op.name();
    let quantised = || case.operands.iter().filter(|operand| operand.is_quantised());
    if contrast.check == FORMAT {
        return quantised().map(|operand| operand.element.as_str()).collect::<Vec<_>>().join(" or ");
    }
    // Upstream's bits depend on the threads in one of its paths, which must not hide the same in another.
    if !contrast.kinds.iter().any(|kind| kind == BITS_DEPEND_ON_THREADS) {
        return op.into();
    }
    let queries = case.operand("q").filter(|_| case.op == FLASH_ATTENTION);
    let queries = queries.map(|q| if q.shape[1] == 1 { ", one query" } else { ", several queries" });
    format!("{op}{}{}", if quantised().next().is_some() { ", quantised" } else { "" }, queries.unwrap_or_default())
}

fn exact_site(case: &Case) -> String {
    let mut parts = vec![case.op.name().to_owned()];
    for operand in data(case) {
        parts.extend((operand.element != F32).then(|| format!("{} {}", operand.element, operand.name)));
        parts.extend((operand.layout != Layout::Plain).then(|| format!("strided {}", operand.name)));
        parts.extend(SPECIAL_FILLS.iter().filter(|(fill, _)| *fill == operand.fill).map(|(_, name)| (*name).into()));
    }
    // Options mostly set the scene for one another, so only the first counts.
    parts.extend(OPTIONS.iter().find(|option| has(case, option)).map(|option| (*option).into()));
    parts.join(", ")
}

/// The operands whose type is free.
fn data(case: &Case) -> impl Iterator<Item = &Operand> {
    case.operands.iter().filter(|operand| operand.name != "mask" && !operand.is_index())
}

fn has(case: &Case, option: &str) -> bool {
    case.operand(option).is_some() || case.parameters.contains_key(option)
}

/// A fault in attention that a case only just shows, or that shows only off the tiled path, seems to need whatever
/// the case has. These are more sensitive, or take that path anyway.
fn smaller_attention(case: &Case) -> Vec<Case> {
    let [Some(q), Some(k), Some(v)] =
        ["q", "k", "v"].map(|name| case.operand(name).filter(|_| case.op == FLASH_ATTENTION))
    else {
        return Vec::new();
    };
    let mut one_query = case.clone();
    one_query.operands.iter_mut().filter(|operand| operand.name == "q").for_each(|q| q.shape[1] = 1);
    let plain = |key_size: u32, [q_fill, v_fill]: [Fill; 2]| {
        let bare =
            |own: &Operand, length| Operand::new(&own.name, F32, [length, own.shape[1], own.shape[2], own.shape[3]]);
        let operands = vec![bare(q, key_size).filled(q_fill), bare(k, key_size), bare(v, v.shape[0]).filled(v_fill)];
        let parameters =
            case.parameters.iter().filter(|(name, _)| *name == "scale").map(|(name, value)| (name.clone(), *value));
        Case { operands, parameters: parameters.collect(), ..case.clone() }
    };
    let is_plain = exact_site(case) == case.op.name();
    let plainest = [plain(k.shape[0].min(4), [Fill::Normal; 2]), plain(k.shape[0], [Fill::Zeros, Fill::Signs])];
    [one_query].into_iter().chain(plainest.into_iter().filter(|_| !is_plain)).collect()
}

/// Each is one step nearer to a plain f32 case on one thread.
fn simpler(case: &Case) -> Vec<Case> {
    let changing = |applies: &dyn Fn(&Operand) -> bool, change: &dyn Fn(&mut Operand)| {
        let mut changed = case.clone();
        changed.operands.iter_mut().filter(|operand| applies(operand)).for_each(change);
        changed
    };
    let mut cases = vec![Case { threads: case.threads[..1].into(), ..case.clone() }];
    cases.extend(smaller_attention(case));
    for option in OPTIONS.iter().filter(|option| has(case, option)) {
        let mut without = case.clone();
        without.operands.retain(|operand| operand.name != *option);
        without.parameters.remove(*option);
        cases.push(without);
    }
    for own in &case.operands {
        cases.push(changing(&|operand| operand.name == own.name, &|operand| operand.layout = Layout::Plain));
    }
    let is_special = |operand: &Operand| SPECIAL_FILLS.iter().any(|(fill, _)| *fill == operand.fill);
    cases.push(changing(&is_special, &|operand| operand.fill = Fill::Normal));
    // The fork's ops take one type each.
    for own in
        data(case).filter(|_| !["attn_score", "fused_attn"].iter().any(|start| case.op.name().starts_with(start)))
    {
        for plain in PLAIN_TYPES.into_iter().take_while(|plain| *plain != own.element) {
            let retype = |operand: &mut Operand| operand.element = plain.into();
            cases.push(changing(&|operand| operand.name != "mask" && operand.element == own.element, &retype));
            cases.push(changing(&|operand| operand.name == own.name, &retype));
        }
    }
    let mut distinct = Vec::new();
    for candidate in cases {
        if candidate != *case && !distinct.contains(&candidate) {
            distinct.push(candidate);
        }
    }
    distinct
}
