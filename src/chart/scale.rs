//! An axis: round ticks that cover some values, and the place of each value along it.

pub struct Scale {
    low: f64,
    high: f64,
    step: f64,
    /// Where `low` and `high` are drawn.
    ends: [f64; 2],
}

impl Scale {
    pub fn new(values: impl Iterator<Item = f64>, ends: [f64; 2]) -> Self {
        let (low, high) =
            values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), it| (low.min(it), high.max(it)));
        let (low, high) = match high - low {
            span if span > high.abs() * 1e-9 => (low, high),
            span if span >= 0.0 => {
                let margin = (high.abs() / 10.0).max(1.0);
                (low - margin, high + margin)
            }
            _ => (0.0, 1.0),
        };
        let rough = (high - low) / 6.0;
        let power = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|digit| digit * power)
            .into_iter()
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * power);
        Self { low: (low / step).floor() * step, high: (high / step).ceil() * step, step, ends }
    }

    pub fn place(&self, value: f64) -> f64 {
        self.ends[0] + (value - self.low) / (self.high - self.low) * (self.ends[1] - self.ends[0])
    }

    /// Each tick's value and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let (first, last) = ((self.low / self.step).round() as i64, (self.high / self.step).round() as i64);
        (first..=last)
            .map(move |number| number as f64 * self.step)
            .map(move |value| (value, label(value, decimals)))
    }
}

/// Thousands are set off by a narrow space, which no language reads as a decimal sign.
fn label(value: f64, decimals: usize) -> String {
    let mut digits = format!("{:.decimals$}", value.abs());
    let whole = digits.find('.').unwrap_or(digits.len());
    if whole > 4 {
        (1..=(whole - 1) / 3).for_each(|group| digits.insert(whole - 3 * group, '\u{202f}'));
    }
    if value < 0.0 { format!("−{digits}") } else { digits }
}
