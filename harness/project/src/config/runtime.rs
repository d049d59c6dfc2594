//! The `[runtime]` table: what the timed A/B runs, and how much slower head may be.

use super::Text;
use crate::Result;
use pinproof_core::{Timing, Workload};
use pinproof_reports::Metric;
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

const MOST_THREADS: u32 = 512;
const MOST_TOKENS: u32 = 16_384;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Written {
    threads: Option<Spanned<u32>>,
    flash_attention: Option<bool>,
    prompt_tokens: Option<Spanned<u32>>,
    prefill_tokens: Option<Spanned<u32>>,
    decode_tokens: Option<Spanned<u32>>,
    model_sha256: Option<Spanned<String>>,
    threshold: Thresholds,
}

/// One for all metrics, or a table of some.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
struct Thresholds(BTreeMap<Metric, f64>);

impl TryFrom<Value> for Thresholds {
    type Error = String;

    fn try_from(written: Value) -> std::result::Result<Self, String> {
        let named: BTreeMap<Metric, Value> = match written {
            Value::Table(_) => written.try_into().map_err(|cause| cause.message().to_owned())?,
            one => Metric::ALL.map(|metric| (metric, one.clone())).into(),
        };
        let share = |(metric, value): (Metric, Value)| {
            let percent = value.as_str().and_then(|text| text.strip_suffix('%')?.trim().parse::<f64>().ok());
            let percent = percent.filter(|percent| percent.is_finite() && *percent > 0.0);
            let percent =
                percent.ok_or(format!("{value} is no threshold; write a percentage above 0, such as \"5%\""))?;
            Ok((metric, percent / 100.0))
        };
        named.into_iter().map(share).collect::<std::result::Result<_, _>>().map(Self)
    }
}

impl Written {
    pub(super) fn read(self, text: &Text) -> Result<Timing> {
        let count = |written: Option<Spanned<u32>>, usual: u32, most: u32| match written {
            Some(count) if !(1..=most).contains(count.get_ref()) => {
                Err(text.mistake(count.span().start, &format!("write a number from 1 to {most}")))
            }
            _ => Ok(written.map_or(usual, Spanned::into_inner)),
        };
        let is_hash = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(other) = self.model_sha256.as_ref().filter(|hash| !is_hash(hash.get_ref())) {
            return Err(text.mistake(other.span().start, "write the 64 digits that sha256sum prints for the model"));
        }
        let usual = &Timing::USUAL.workload;
        let workload = Workload {
            threads: count(self.threads, usual.threads, MOST_THREADS)?,
            flash_attention: self.flash_attention.unwrap_or(usual.flash_attention),
            prompt_tokens: count(self.prompt_tokens, usual.prompt_tokens, MOST_TOKENS)?,
            prefill_tokens: count(self.prefill_tokens, usual.prefill_tokens, MOST_TOKENS)?,
            decode_tokens: count(self.decode_tokens, usual.decode_tokens, MOST_TOKENS)?,
            model_sha256: self.model_sha256.map(|hash| hash.into_inner().to_lowercase()),
        };
        Ok(Timing { workload, thresholds: self.threshold.0 })
    }
}
