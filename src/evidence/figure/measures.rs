//! Units of length, mass, time and the like, so that 42 km is not taken for 42 miles.

use super::types::{Figure, after};
use crate::text::re;

/// For each kind of quantity, each unit's size and its spellings in lower case. A plural `s` may follow.
const UNITS: [&[(f64, &str)]; 9] = [
    &[
        (0.001, "mm millimetre millimeter"),
        (0.01, "cm centimetre centimeter"),
        (0.0254, "inch inches"),
        (0.3048, "ft foot feet"),
        (1.0, "metre meter"),
        (1_000.0, "km kilometre kilometer"),
        (1_609.344, "mi mile"),
    ],
    &[
        (1e-6, "µg μg mcg microgram"),
        (0.001, "mg milligram"),
        (1.0, "g gram"),
        (453.592, "lb pound"),
        (1_000.0, "kg kilo kilogram"),
        (1e6, "tonne"),
    ],
    &[
        (1.0, "sec second"),
        (60.0, "min minute"),
        (3_600.0, "hr hour"),
        (86_400.0, "day"),
        (604_800.0, "week"),
        (2_628_000.0, "month"),
        (31_536_000.0, "yr year"),
    ],
    &[(0.001, "ml millilitre milliliter"), (1.0, "litre liter"), (3.785, "gallon"), (1e6, "megalitre")],
    &[(0.404_686, "acre"), (1.0, "ha hectare"), (100.0, "km² km2")],
    &[(1.0, "kw kilowatt"), (1e3, "mw megawatt"), (1e6, "gw gigawatt")],
    &[(1.0, "kwh kilowatt-hour"), (1e3, "mwh megawatt-hour"), (1e6, "gwh gigawatt-hour"), (1e9, "twh")],
    &[(1.0, "°c celsius")],
    &[(1.0, "°f fahrenheit")],
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measure {
    quantity: usize,
    size: f64,
}

impl Measure {
    /// The unit that follows a figure in `text`.
    pub fn of(figure: &Figure, text: &str) -> Option<Self> {
        let found = re!(r"^[ \u{a0}-]?(?:degrees )?(°?\pL+[²2]?(?:[ -]hour)?)").captures(after(
            text,
            figure.span.end,
            32,
        ))?;
        let word = found[1].to_lowercase().replace(' ', "-");
        let is_spelled = |spellings: &str| {
            spellings.split(' ').any(|unit| unit == word || word.strip_suffix('s') == Some(unit))
        };
        let mut quantities = UNITS.iter().enumerate().filter(|_| !figure.is_date());
        quantities.find_map(|(quantity, units)| {
            let (size, _) = units.iter().find(|(_, spellings)| is_spelled(spellings))?;
            Some(Self { quantity, size: *size })
        })
    }

    /// How many of this unit make one of `other`, if they measure the same thing.
    pub fn per(self, other: Self) -> Option<f64> {
        (self.quantity == other.quantity).then_some(other.size / self.size)
    }
}
