use super::{SIZE, Sheet, WIDTH};

#[test]
fn wrapped_lines_become_paragraphs() {
    let mut sheet = Sheet::default();
    sheet.put(0.0, 0.0, 14.0, "Results");
    sheet.add(0.0, 10.0, "This is a fine exam-\nple of ages from 10-\n20 in all.\n\nIt ends here.");
    assert_eq!(
        sheet.read(),
        ["# Results", "This is a fine example of ages from 10-20 in all.", "It ends here."]
    );
}

#[test]
fn a_raised_digit_is_never_part_of_a_figure() {
    let read = |parts: &[(f64, f64, &str)]| {
        let mut sheet = Sheet::default();
        for &(x, y, text) in parts {
            sheet.put(x, y, if y == 0.0 { SIZE } else { 7.0 }, text);
        }
        sheet.read().concat()
    };
    assert_eq!(read(&[(0.0, 0.0, "in 2020"), (28.0, -4.0, "3")]), "in 2020 [3]");
    assert_eq!(read(&[(0.0, 0.0, "about 10"), (32.0, -4.0, "6")]), "about 10^6");
    assert_eq!(read(&[(0.0, -4.0, "1"), (3.0, 0.0, "710 farms")]), "[1] 710 farms");
    assert_eq!(read(&[(0.0, 0.0, "PM"), (8.0, 2.0, "10"), (18.0, 0.0, "fell")]), "PM10 fell");
}

#[test]
fn a_thin_space_after_a_comma_is_closed_up() {
    let mut sheet = Sheet::default();
    sheet.put(0.0, 0.0, SIZE, "1,");
    sheet.put(2.0 * WIDTH + SIZE / 6.0, 0.0, SIZE, "200 or 3, 14");
    assert_eq!(sheet.read(), ["1,200 or 3, 14"]);
}

#[test]
fn text_that_is_drawn_twice_is_read_once() {
    let mut sheet = Sheet::default();
    sheet.put(0.0, 0.0, SIZE, "All 1100");
    sheet.put(0.3, 0.0, SIZE, "All 1100");
    assert_eq!(sheet.read(), ["All 1100"]);
}

#[test]
fn columns_are_read_one_after_the_other_and_may_hold_a_table() {
    let left = "\
The harvest was larger this year
than in any of the ten years that
came before it, as the figures in
the table below show for two crops.

Crop          Area        Yield
Rye             10          2.5
Oats            20          3.5";
    let right = "\
Prices fell over the same period
by about a tenth, and farmers who
had sold their crop in the spring
did better than those who waited
until the autumn, when the price
of a tonne of rye had fallen to
12.5
in most of the northern markets.";
    let mut sheet = Sheet::typed(left);
    sheet.add(40.0 * WIDTH, 0.0, right);
    let lines = sheet.read();
    assert!(lines[0].starts_with("The harvest") && lines[0].ends_with("two crops."));
    assert_eq!(lines[1..5], ["<>", "Crop|Area|Yield", "Rye|10|2.5", "Oats|20|3.5"]);
    assert_eq!(lines[5..], [right.replace('\n', " ")]);
}
