use super::Sheet;

fn read(picture: &str) -> Vec<String> {
    Sheet::typed(picture).read()
}

#[test]
fn a_statement_in_a_filing() {
    let page = "
Sales rose. The following table shows income (in millions):

                                     Years ended
                               _______________________
                                  2023          2022
Net sales:
  Products                     $ 298,085     $ 316,199
  Services                        85,200             —
Other income and expense, net of
  interest                          (565 )        (334 )
Margin                              14.7 %        16.2 %";
    let expected = [
        "Sales rose.",
        "<The following table shows income (in millions):>",
        "|Years ended 2023|Years ended 2022",
        "Net sales:||",
        "Products|$298,085|$316,199",
        "Services|85,200|—",
        "Other income and expense, net of interest|(565)|(334)",
        "Margin|14.7%|16.2%",
    ];
    assert_eq!(read(page), expected);
}

#[test]
fn leaders_spaced_thousands_and_empty_cells() {
    let page = "
Table 3. Persons
[In thousands]
                   Men               Women
Age            Total   Rate      Total   Rate
Young ......  12 500     .6     11 900    3.1
Old ........     900             1 020    4.0
Unknown ....       7    1.5         ..    2.2";
    let expected = [
        "<Table 3. Persons [In thousands]>",
        "Age|Men Total|Men Rate|Women Total|Women Rate",
        "Young|12 500|.6|11 900|3.1",
        "Old|900||1 020|4.0",
        "Unknown|7|1.5|..|2.2",
    ];
    assert_eq!(read(page), expected);
}

#[test]
fn a_head_of_several_lines_stays_over_its_own_column() {
    let page = "
                     Weighted
                     Average
           Shares     Price      Value
Granted       300     12.00        410
Vested        200     11.00        320";
    assert_eq!(read(page)[1], "|Shares|Weighted Average Price|Value");
}

#[test]
fn heads_flush_left_over_figures_flush_right() {
    let page = "
Fund     In             Out            Net
Bonds               3              2              1
Shares              9              4              5";
    assert_eq!(read(page), ["<>", "Fund|In|Out|Net", "Bonds|3|2|1", "Shares|9|4|5"]);
}

#[test]
fn a_second_head_starts_a_second_table() {
    let page = "
           2023    2022
North        10      11
South        12      13
           2021    2020
North        14      15
South        16      17";
    let expected =
        ["<>", "|2023|2022", "North|10|11", "South|12|13", "<>", "|2021|2020", "North|14|15", "South|16|17"];
    assert_eq!(read(page), expected);
}

#[test]
fn a_label_wraps_if_its_lines_are_closer_than_the_rows() {
    let mut sheet = Sheet::default();
    for (y, line) in [
        (0.0, "State        Pupils"),
        (18.0, "Ohio             10"),
        (36.0, "Utah             20"),
        (54.0, "Northern         30"),
        (65.0, "Marianas"),
    ] {
        sheet.add(0.0, y, line);
    }
    assert_eq!(sheet.read(), ["<>", "State|Pupils", "Ohio|10", "Utah|20", "Northern Marianas|30"]);
}

#[test]
fn a_row_of_words_does_not_end_a_table() {
    let page = "
           Plan A    Plan B
Fee            10        11
Paid      Monthly    Yearly
Limit          12        13";
    assert_eq!(read(page), ["<>", "|Plan A|Plan B", "Fee|10|11", "Paid|Monthly|Yearly", "Limit|12|13"]);
}

#[test]
fn a_grid_with_spanning_and_wrapped_cells() {
    let page = "
_____________________________
|         |     Outlays     |
          ___________________
| Agency  | 2020   | 2021   |
_____________________________
| Health  |        |        |
| Service | 1,300  | 1,400  |
_____________________________
| Energy  |        | 36     |
_____________________________
Table 4: Outlays by agency";
    let expected = [
        "<Table 4: Outlays by agency>",
        "Agency|Outlays|Outlays",
        "Agency|2020|2021",
        "Health Service|1,300|1,400",
        "Energy||36",
    ];
    assert_eq!(read(page), expected);
}

#[test]
fn rules_around_only_the_head_or_only_the_columns() {
    let expected = ["<>", "Crop|Area|Yield", "Rye|10|2.5", "Oats|20|3.5"];
    for body in ["Rye      10     2.5\nOats     20     3.5", "Rye   |  10  |  2.5\nOats  |  20  |  3.5"] {
        let rule = "_".repeat(21);
        assert_eq!(read(&format!("{rule}\nCrop  | Area | Yield\n{rule}\n{body}\n{rule}")), expected);
    }
}

#[test]
fn a_table_that_goes_on_gets_its_head_again() {
    let first =
        Sheet::typed("Table 1. Crops\nCrop    Area   Yield\nRye       10     2.5\nOats      20     3.5");
    let after_first = |picture: &str| {
        let mut open_table = None;
        first.read_after(&mut open_table);
        Sheet::typed(picture).read_after(&mut open_table)
    };
    assert_eq!(
        after_first("Rice      30     4.5\nCorn      40     5.5"),
        ["<Table 1. Crops>", "Crop|Area|Yield", "Rice|30|4.5", "Corn|40|5.5"]
    );
    assert_eq!(
        after_first("Rice                30     4.5\nCorn                40     5.5"),
        ["<>", "Rice|30|4.5", "Corn|40|5.5"]
    );
}

#[test]
fn the_axis_and_legend_of_a_chart_are_no_table() {
    let page = "
         Parameter
1.0      3      12
0.9
0.8      5
0.7      10     15";
    assert!(read(page).iter().all(|line| !line.contains('|')));
}
