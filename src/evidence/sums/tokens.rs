//! A text as the numbers, signs and words that a sum is made of.

use std::ops::Range;

use crate::evidence::figure::{self, Figure, NumberStyle, after, before};
use crate::text::re;

#[derive(Debug, Clone, PartialEq)]
pub enum TokenKind {
    /// A figure, or the two ends of a range.
    Number(Vec<Figure>),
    Sign(char),
    Word,
    Break,
}

#[derive(Debug, Clone)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub span: Range<usize>,
    pub text: &'t str,
}

impl Token<'_> {
    pub fn is(&self, signs: &str) -> bool {
        matches!(self.kind, TokenKind::Sign(sign) if signs.contains(sign))
    }

    pub fn figures(&self) -> &[Figure] {
        if let TokenKind::Number(figures) = &self.kind { figures } else { &[] }
    }
}

pub const OPERATORS: &str = "+-*/^";

/// How to read the signs that have two meanings.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    /// Whether `680-774` is a difference, and not a range.
    pub dash_is_minus: bool,
    /// Whether `65+ (` goes on with a sum, and does not mean "and over".
    pub plus_always_adds: bool,
}

pub fn tokens(text: &str, style: NumberStyle, syntax: Syntax) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    let mut figures =
        if syntax.dash_is_minus { figure::unjoined(text, style) } else { figure::scan(text, style) };
    // The number of "per 100,000" is part of a unit.
    figures.retain(|figure| {
        figure.is_likely && !re!(r"(?i)\bper $").is_match(before(text, figure.span.start, 8))
    });
    // Words count as numbers only beside an operator: "one" is usually not.
    figures.retain(|figure| {
        !figure.in_words
            || re!(r"[×÷*+]\s*$").is_match(before(text, figure.span.start, 4))
            || re!(r"^(?: \w+)? [×÷*+]").is_match(after(text, figure.span.end, 20))
    });
    for figure in figures {
        let Some(gap) = text.get(at..figure.span.start) else { continue };
        let span = figure.span.clone();
        match tokens.last_mut().map(|last| (&mut last.kind, &mut last.span)) {
            Some((TokenKind::Number(ends), whole))
                if figure.ends_range && whole.end == at && ends[0].value <= figure.value && gap != "/" =>
            {
                ends.push(figure);
                whole.end = span.end;
            }
            _ => {
                between(gap, at, &mut tokens);
                tokens.push(Token {
                    kind: TokenKind::Number(vec![figure]),
                    span: span.clone(),
                    text: &text[span.clone()],
                });
            }
        }
        at = span.end;
        if !syntax.plus_always_adds && re!(r"^\+(?: [^0-9$€£]|[,;:)]|$)").is_match(after(text, at, 8)) {
            at += 1;
        }
    }
    between(&text[at..], at, &mut tokens);
    // Brackets that hold no number are a remark.
    let mut kept: Vec<Token> = Vec::new();
    for token in tokens {
        let is_mark = |earlier: &Token| earlier.is("()=≈") || !earlier.figures().is_empty();
        let open = if token.is(")") { kept.iter().rposition(is_mark) } else { None };
        match open.filter(|open| kept[*open].is("(")) {
            Some(open) => kept.truncate(open),
            None => kept.push(token),
        }
    }
    // In `3 × 4 is 12` a word is the sign.
    for at in 3..kept.len().saturating_sub(1) {
        let is_number = |at: usize| !kept[at].figures().is_empty();
        let is_sign = matches!(kept[at].text, "is" | "gives" | "makes" | "yields" | "→");
        if is_sign && is_number(at + 1) && is_number(at - 1) && matches!(kept[at - 2].text, "×" | "÷" | "+")
        {
            kept[at].kind = TokenKind::Sign('≈');
        }
    }
    kept
}

fn between<'t>(gap: &'t str, offset: usize, tokens: &mut Vec<Token<'t>>) {
    // A slash or a hyphen that joins words belongs to a unit: $/year, 5-year.
    // The point of `Mio.` ends no sentence, and `\times` is LaTeX.
    for found in
        re!(r"^\. ?[€$£]|\\(?:times|cdot|div|approx)|divided by|multiplied by|\b[Pp]er [0-9][0-9,]*k?|[-/]?[\pL°_][\pL\pN°_'’/-]*|\S").find_iter(gap)
    {
        let kind = match found.as_str() {
            "+" | "＋" | "plus" => TokenKind::Sign('+'),
            "-" | "−" | "–" | "minus" => TokenKind::Sign('-'),
            "*" | "×" | "@" | "·" | "✕" | "x" | "X" | "times" | "multiplied by" | r"\times" | r"\cdot" => TokenKind::Sign('*'),
            "/" | "÷" | "divided by" | r"\div" => TokenKind::Sign('/'),
            "=" | "＝" | "equals" => TokenKind::Sign('='),
            "≈" | "≃" | "≅" | r"\approx" => TokenKind::Sign('≈'),
            // A root is not worked out, and its sign shows that the number after it is only part of a term.
            "^" | "√" => TokenKind::Sign('^'),
            "(" | "[" | "（" | "{" => TokenKind::Sign('('),
            ")" | "]" | "）" | "}" => TokenKind::Sign(')'),
            "~" | "$" | "about" | "roughly" | "approximately" | "around" | "nearly" => continue,
            word if word.contains(char::is_alphabetic) || matches!(word, "€" | "£") || word.len() > 1 && word.starts_with('.') => TokenKind::Word,
            _ => TokenKind::Break,
        };
        tokens.push(Token { kind, span: offset + found.start()..offset + found.end(), text: found.as_str() });
    }
}
