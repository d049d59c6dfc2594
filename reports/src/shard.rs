//! One machine's share of a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

const MOST_SHARDS: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Counted from 1.
    pub number: u32,
    pub count: u32,
}

impl Shard {
    /// The share of a run that is not split.
    pub const ALL: Self = Self { number: 1, count: 1 };

    /// The first shard does what need be done only once.
    pub fn is_first(self) -> bool {
        self.number == 1
    }

    /// Whether it gets the item at this place, when items are dealt out in turn.
    pub fn is_dealt(self, place: u64) -> bool {
        place % u64::from(self.count) + 1 == u64::from(self.number)
    }

    /// How many of so many items it is dealt.
    pub fn dealt_of(self, items: u64) -> u64 {
        items / u64::from(self.count) + u64::from(items % u64::from(self.count) >= self.number.into())
    }

    /// Its part of a list that is cut into even slices. The first has an item if any has.
    pub fn slice_of(self, items: usize) -> Range<usize> {
        let end = |number: u32| (items * number as usize).div_ceil(self.count as usize);
        end(self.number - 1)..end(self.number)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "shard {} of {}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').map(|(number, count)| (number.trim().parse(), count.trim().parse()));
        match numbers {
            Some((Ok(_), Ok(count))) if count > MOST_SHARDS => {
                Err(format!("at most {MOST_SHARDS} shards can be merged"))
            }
            Some((Ok(number), Ok(count))) if (1..=count).contains(&number) => Ok(Self { number, count }),
            Some((Ok(_), Ok(_))) => Err("shards count from 1 to N".into()),
            _ => Err("write it as K/N, such as 3/16".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shard;

    #[test]
    fn every_item_goes_to_one_shard() {
        for (count, items) in (1..8).flat_map(|count| (0..20).map(move |items| (count, items))) {
            let shards = || (1..=count).map(|number| Shard { number, count });
            assert!(shards().flat_map(|shard| shard.slice_of(items)).eq(0..items));
            let places = || 0..items as u64;
            assert!(places().all(|place| shards().filter(|shard| shard.is_dealt(place)).count() == 1));
            let dealt = |shard: Shard| places().filter(|place| shard.is_dealt(*place)).count() as u64;
            assert!(shards().all(|shard| shard.dealt_of(items as u64) == dealt(shard)));
        }
    }
}
