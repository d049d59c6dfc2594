//! A part of a matrix as a grid that is small enough to look at.

use super::{Axis, Matrix};
use pinproof_reports::{Band, Grid, GridAxis, text};

/// Above this many cells, the values that no marked case has are folded into one band.
const CELLS_UNFOLDED: usize = 256;
/// Above this many cells, or bands on one axis, neighbouring bands are joined.
const MAX_CELLS: usize = 1024;
const MAX_BANDS: usize = 64;
const LABEL_WIDTH: usize = 60;

/// How the values of one axis are shared out among its bands.
struct Banding {
    /// The values that are shown, in order.
    shown: Vec<usize>,
    /// How many of those make a band.
    stride: usize,
    /// The rest, which make the last band.
    folded: usize,
}

impl Banding {
    fn bands(&self) -> usize {
        self.shown.len().div_ceil(self.stride) + usize::from(self.folded > 0)
    }

    fn axis(&self, axis: &Axis) -> GridAxis {
        let label = |value: &usize| text::line(&axis.choices[*value].label, LABEL_WIDTH);
        let band = |values: &[usize]| {
            let label = match values {
                [first, .., last] => format!("{} … {}", label(first), label(last)),
                _ => label(&values[0]),
            };
            Band { label, values: values.len() as u64 }
        };
        let others =
            (self.folded > 0).then(|| Band { label: format!("{} others", self.folded), values: self.folded as u64 });
        GridAxis { name: axis.name.clone(), bands: self.shown.chunks(self.stride).map(band).chain(others).collect() }
    }
}

fn cells(bandings: &[Banding]) -> usize {
    bandings.iter().map(Banding::bands).product()
}

/// The grid in which the cases with these numbers are marked.
pub fn of(matrix: &Matrix, marked: &[u64]) -> Grid {
    let mut is_used: Vec<Vec<bool>> = matrix.0.iter().map(|axis| vec![false; axis.choices.len()]).collect();
    for index in marked {
        matrix.choices_of(*index).zip(&mut is_used).for_each(|(value, is_used)| is_used[value as usize] = true);
    }
    let whole = |is_used: &Vec<bool>| Banding { shown: (0..is_used.len()).collect(), stride: 1, folded: 0 };
    let mut bandings: Vec<Banding> = is_used.iter().map(whole).collect();

    let unused = |axis: usize| is_used[axis].iter().filter(|is_used| !**is_used).count();
    let mut foldable: Vec<usize> = (0..bandings.len()).filter(|axis| unused(*axis) > 1).collect();
    foldable.sort_by_key(|axis| std::cmp::Reverse(unused(*axis)));
    for axis in foldable {
        if cells(&bandings) > CELLS_UNFOLDED || bandings[axis].bands() > MAX_BANDS {
            bandings[axis].shown.retain(|value| is_used[axis][*value]);
            bandings[axis].folded = unused(axis);
        }
    }
    while cells(&bandings) > MAX_CELLS || bandings.iter().any(|banding| banding.bands() > MAX_BANDS) {
        let (axis, longest) = bandings.iter_mut().enumerate().max_by_key(|(_, own)| own.bands()).expect("an axis");
        if longest.stride < longest.shown.len() {
            longest.stride *= 2;
        } else {
            *longest = Banding { stride: is_used[axis].len(), ..whole(&is_used[axis]) };
        }
    }

    let mut counts = vec![0; cells(&bandings)];
    for index in marked {
        let cell = matrix.choices_of(*index).zip(&bandings).fold(0, |cell, (value, banding)| {
            cell * banding.bands() + banding.shown.partition_point(|shown| *shown < value as usize) / banding.stride
        });
        counts[cell] += 1;
    }
    Grid { axes: bandings.iter().zip(&matrix.0).map(|(banding, axis)| banding.axis(axis)).collect(), marked: counts }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Choice;

    fn matrix(lengths: &[u32]) -> Matrix {
        let choices = |length: &u32| (0..*length).map(|value| Choice::field("a", value.into())).collect();
        Matrix(lengths.iter().map(|length| Axis { name: None, choices: choices(length) }).collect())
    }

    fn labels(grid: &Grid) -> Vec<String> {
        let labels = |axis: &GridAxis| axis.bands.iter().map(|band| &*band.label).collect::<Vec<_>>().join(",");
        grid.axes.iter().map(labels).collect()
    }

    #[test]
    fn a_small_matrix_is_whole_and_a_large_one_folds_what_is_alike() {
        let small = of(&matrix(&[2, 3]), &[1, 5]);
        assert_eq!((labels(&small), small.marked), (vec!["0,1".into(), "0,1,2".into()], vec![0, 1, 0, 0, 0, 1]));
        let large = of(&matrix(&[1000, 1000]), &[7_003, 7_500]);
        assert_eq!(labels(&large), ["7,999 others", "3,500,998 others"]);
        assert_eq!(large.marked, [1, 1, 0, 0, 0, 0]);
    }

    #[test]
    fn any_shape_fits_and_loses_no_case() {
        for lengths in [&[100_000][..], &[300, 300], &[2; 16], &[3; 11], &[1, 70, 1]] {
            let matrix = matrix(lengths);
            for marked in [vec![0], (0..matrix.size()).step_by(7).collect()] {
                let grid = of(&matrix, &marked);
                assert!(grid.marked.len() <= MAX_CELLS && grid.axes.iter().all(|axis| axis.bands.len() <= MAX_BANDS));
                assert_eq!((grid.marked.iter().sum::<u64>(), grid.cases()), (marked.len() as u64, matrix.size()));
            }
        }
    }
}
