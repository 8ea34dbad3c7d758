//! The horizontal and vertical lines that are drawn on a page.

use hayro_interpret::kurbo::Line;

use super::words::Extent;

/// Lines this close count as touching.
pub const TOUCH: f64 = 2.0;
const MOST_SLANT: f64 = 0.6;
const SHORTEST_RULE: f64 = 4.0;
/// A page with more rules in one direction is a map or a chart, and comparing them all would take too long.
const MOST_RULES: usize = 2000;

#[derive(Debug, Clone, Copy)]
pub struct Rule {
    /// The y of a horizontal rule, or the x of a vertical one.
    pub at: f64,
    pub extent: Extent,
}

/// Each list is sorted by `at`.
#[derive(Debug, Default)]
pub struct Rules {
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
}

impl Rules {
    pub fn new(strokes: &[Line]) -> Self {
        let (mut horizontal, mut vertical) = (Vec::new(), Vec::new());
        let span = |a: f64, b: f64| Extent { start: a.min(b), end: a.max(b) };
        for Line { p0, p1 } in strokes {
            let (x, y) = (span(p0.x, p1.x), span(p0.y, p1.y));
            if y.length() < MOST_SLANT && x.length() > y.length() {
                horizontal.push(Rule { at: y.centre(), extent: x });
            } else if x.length() < MOST_SLANT {
                vertical.push(Rule { at: x.centre(), extent: y });
            }
        }
        Self { horizontal: join_pieces(horizontal), vertical: join_pieces(vertical) }
    }

    /// Whether a vertical rule passes through this stretch at the height `y`.
    pub fn has_vertical(&self, x: Extent, y: f64) -> bool {
        within(&self.vertical, x).iter().any(|rule| rule.extent.contains(y))
    }

    /// The first horizontal rule that passes `x` between these heights.
    pub fn horizontal_at(&self, x: f64, y: Extent) -> Option<&Rule> {
        within(&self.horizontal, y).iter().find(|rule| rule.extent.contains(x))
    }

    /// The stretch between the nearest vertical rules on either side of a point. It may be endless.
    pub fn between_verticals(&self, x: f64, y: f64) -> Extent {
        let passing = self.vertical.iter().filter(|rule| rule.extent.contains(y)).map(|rule| rule.at);
        Extent {
            start: passing.clone().rfind(|&at| at <= x).unwrap_or(f64::NEG_INFINITY),
            end: passing.clone().find(|&at| at > x).unwrap_or(f64::INFINITY),
        }
    }

    /// The sets of rules that touch one another and run both ways.
    pub fn frames(&self) -> Vec<Rules> {
        let mut frames: Vec<Rules> = Vec::new();
        let mut loose = self.horizontal.clone();
        for &vertical in &self.vertical {
            let touches = |rule: &Rule| {
                rule.extent.widened(TOUCH).contains(vertical.at)
                    && vertical.extent.widened(TOUCH).contains(rule.at)
            };
            let horizontal = loose.extract_if(.., |rule| touches(rule)).collect();
            let mut frame = Rules { horizontal, vertical: vec![vertical] };
            for other in frames.extract_if(.., |other| other.horizontal.iter().any(touches)) {
                frame.horizontal.extend(other.horizontal);
                frame.vertical.extend(other.vertical);
            }
            if !frame.horizontal.is_empty() {
                frames.push(frame);
            }
        }
        for frame in &mut frames {
            sort(&mut frame.horizontal);
            sort(&mut frame.vertical);
        }
        frames
    }
}

fn sort(rules: &mut [Rule]) {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at));
}

fn within(rules: &[Rule], range: Extent) -> &[Rule] {
    let rest = &rules[rules.partition_point(|rule| rule.at < range.start)..];
    &rest[..rest.partition_point(|rule| rule.at <= range.end)]
}

/// A table's rules are often drawn one cell at a time.
fn join_pieces(mut pieces: Vec<Rule>) -> Vec<Rule> {
    sort(&mut pieces);
    let mut rules: Vec<Rule> = Vec::new();
    for in_line in pieces.chunk_by_mut(|a, b| b.at - a.at < MOST_SLANT) {
        in_line.sort_by(|a, b| a.extent.start.total_cmp(&b.extent.start));
        let first = rules.len();
        for piece in in_line {
            match rules[first..].last_mut() {
                Some(rule) if piece.extent.start < rule.extent.end + TOUCH => {
                    rule.extent = rule.extent.union(piece.extent);
                }
                _ => rules.push(*piece),
            }
        }
    }
    rules.retain(|rule| rule.extent.length() >= SHORTEST_RULE);
    if rules.len() > MOST_RULES {
        return Vec::new();
    }
    sort(&mut rules);
    rules
}
