//! Reports against sources, from the text of both to the receipt.

use std::rc::Rc;

use super::receipt::{Access, Receipt, SourceCheck};
use super::report::Claims;
use super::{Cited, Source, check_claims};
use crate::document;

/// `@` cites the source `name`, with any pin that follows it. Any other link leads to a page that cannot be read.
fn receipt(name: &str, source: &str, report: &str) -> Receipt {
    let report = crate::text::re!(r"@(#\S*[^\s.])?").replace_all(report, format!("([s]({name}$1))"));
    let claims = Claims::read(&report);
    let source = Rc::new(Source::new(document::read(name, None, source.as_bytes()).unwrap()));
    let cited = |link: String| {
        if document::address(&link) == name {
            Cited { check: SourceCheck::new(&link, Access::Read), source: Some(Rc::clone(&source)) }
        } else {
            Cited { check: SourceCheck::new(&link, Access::Unreadable), source: None }
        }
    };
    check_claims(&claims, &claims.sources().into_iter().map(cited).collect::<Vec<_>>(), &[])
}

fn labels(name: &str, source: &str, report: &str) -> String {
    let claims = receipt(name, source, report).claims;
    claims.iter().filter(|claim| !claim.entry).map(|claim| claim.label()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn expect(name: &str, source: &str, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter(|(report, expected)| labels(name, source, report) != *expected);
    let explained = |(report, expected): &(&str, &str)| {
        let findings: Vec<String> =
            receipt(name, source, report).findings().into_iter().map(|finding| finding.what).collect();
        format!("{report:?} is {}, not {expected}: {findings:?}\n", labels(name, source, report))
    };
    let wrong: String = wrong.map(explained).collect();
    assert!(wrong.is_empty(), "against {source:.200}\n{wrong}");
}

const NORDICS: &str = "country,2020,2021\nSweden,7.1,1.2\nNorway,0.4,3.5\nDenmark,-0.6,4.4\n";

#[test]
fn a_figure_is_found_in_any_spelling_or_is_in_doubt() {
    let cases = [
        ("It has 4,812 workers.", "It has more than 4,500 workers @.", "located"),
        ("year: 2023; unemployment_rate: 0.042", "Unemployment was 4.2% @.", "located"),
        ("One in four children has it.", "25% of children have it @.", "located"),
        ("It is 100 miles long.", "As of March 2025 it is 100 miles (161 km) long @.", "located"),
        ("Margin fell 5%.", "The margin changed by -5% @.", "located"),
        ("The mill closed in 1998.", "The mill closed in the late 1990s @.", "located"),
        ("The bird weighed 23 pounds.", "It was a 23-pound bird @.", "located"),
        ("Lead was in 27% of homes.", "The share of homes with lead is 0.27 @.", "located"),
        ("The city has 1,200,000 people.", "该市有120万人 @。", "located"),
        ("It has 4812 children.", "Es sind 4.812 Kinder @.", "located"),
        ("She jumped 5.68 m.", "She jumped 5.68m @.", "doubtful"),
        ("Margin was 5%.", "Margin was -5% @.", "doubtful"),
        ("We do not know why it failed.", "They said “we don't know why it failed” @.", "doubtful"),
        ("It has 4,812 workers.", "It has more than 1,000 workers @.", "doubtful"),
        ("The mill closed last year.", "The mill closed in 2019 @.", "doubtful"),
        ("May 20, 2019\n\nThe mill closed on Friday.", "The mill closed on May 17, 2019 @.", "doubtful"),
        ("May 20, 2019\n\nThe mill closed on Friday.", "The mill closed on May 16, 2019 @.", "missing"),
        ("They won 5-4, with 2 goals late.", "They won 5–2 @.", "missing"),
        ("The fine was HK$5 million.", "The fine was US$5 million @.", "missing"),
        ("该市有1.2万人。", "该市有1.2亿人 @。", "missing"),
        ("市长说水管很旧。", "市长说「水管完全没有问题」 @。", "missing"),
        ("The mill is closed.", "The mill closed in 2019 @.", "missing"),
        ("The road is 42 miles long.", "The road is 42 km long @.", "doubtful"),
        ("The trial ran for two years.", "The trial ran for 24 months @.", "doubtful"),
        ("It has more than 400 staff.", "It has fewer than 400 staff @.", "doubtful"),
        ("It has half a million visitors.", "It has 500,000 visitors @.", "located"),
        ("It has two dozen wells.", "It has 24 wells @.", "located"),
        ("Der Umsatz ist 450 TEUR.", "Der Umsatz ist 450.000 Euro @.", "located"),
        ("Der Umsatz ist 1.200 Mio. Euro.", "Der Umsatz ist 1,2 Mio. Euro @.", "missing"),
        ("Elle est née en 1998.", "Elle est née dans les années 1990 @.", "located"),
        ("The plant employed 412 people.", "The plant [employed 415 people](s.txt).", "missing"),
        ("The plant employed 412 people.", "In [a 2021 study](s.txt) it employed 412 people.", "located"),
        (
            "Costs are in millions. The cost of order 100000000000000000000 was paid.",
            "The cost was 2 billion @.",
            "missing",
        ),
        ("It has 4,812 workers.", "It has about 5,800 workers @.", "missing"),
    ];
    for (source, report, expected) in cases {
        expect("s.txt", source, &[(report, expected)]);
    }
}

#[test]
fn the_same_digits_far_away_are_no_support() {
    let filler = "The committee met and the minutes were approved.\n\n".repeat(40);
    let page = format!(
        "Posted 3 May 2021\n\n{filler}Lead was found in 27% of paint samples.\n\n{filler}Canteen prices rose 19% in 2018."
    );
    let cases = [
        ("In 2021, 27% of paint samples held lead @.", "located"),
        ("19% of paint samples held lead @.", "missing"),
        ("In 2018, paint samples held lead @.", "doubtful"),
    ];
    expect("s.txt", &page, &cases);
}

#[test]
fn a_cell_is_checked_by_its_heads_whichever_way_round_they_stand() {
    let upright =
        "| Country | 2020 | 2021 |\n|-|-|-|\n| Sweden | 7.1 | 1.2 |\n| Norway | 0.4 | 3.5 |\n\nSource: @";
    let turned = "| Year | Sweden | Norway | Denmark |\n|-|-|-|-|\n| 2020 | 7.1 | 0.4 | −0.6 |\n| 2021 | 1.2 | 3.5 | 4.4 |\n\nSource: @";
    let lines = "Sweden 2020: 7.1\nSweden 2021: 1.2\nNorway 2020: 0.4\nNorway 2021: 3.5\nDenmark 2020: -0.6\nDenmark 2021: 4.4";
    let long = "country,year,excess\nSweden,2020,7.1\nSweden,2021,1.2\nNorway,2020,0.4\nNorway,2021,3.5\nDenmark,2020,-0.6\nDenmark,2021,4.4";
    let clauses = "2020: Sweden 7.1, Norway 0.4, Denmark -0.6\n2021: Sweden 1.2, Norway 3.5, Denmark 4.4";
    for (name, source) in [("s.csv", NORDICS), ("s.txt", lines), ("s.csv", long), ("s.txt", clauses)] {
        let cases = [
            (upright, "located located"),
            (turned, "located located"),
            (&upright.replace("7.1 | 1.2", "1.2 | 7.1"), "missing located"),
            (&upright.replace("Sweden", "Denmark"), "missing located"),
            (&turned.replace("1.2 | 3.5 | 4.4", "3.5 | 4.4 | 1.2"), "located missing"),
            (&turned.replace("−0.6", "0.6"), "doubtful located"),
        ];
        expect(name, source, &cases);
    }
}

#[test]
fn a_finding_names_both_places() {
    let receipt = receipt("s.csv", NORDICS, "Norway had 7.1 in 2020 @. Norway had 3.5 in 2021 @.");
    assert_eq!(
        receipt.findings()[0].what,
        "7.1 is in s.csv for something else, at row 2, column 2 (Sweden; 2020), while row 3, column 2 (Norway; 2020) has 0.4"
    );
    assert_eq!(receipt.claims[1].figures[0].at.as_deref(), Some("row 3, column 3"));
    assert_eq!(receipt.claims[1].passages[0], "country: Norway; 2020: 0.4; 2021: 3.5");
}

#[test]
fn prose_about_a_table_is_failed_only_where_it_plainly_names_another_cell() {
    let cases = [
        ("Sweden went from 7.1 in 2020 to 1.2 in 2021 @.", "located"),
        ("In 2021 Sweden had 1.2, after 7.1 @.", "located"),
        ("Norway had 3.5 in 2021, more than Sweden @.", "located"),
        ("In 2020 Sweden had 0.4 and Norway 7.1 @.", "doubtful"),
        ("In 2021 Sweden was down from 7.1 @.", "doubtful"),
        ("Sweden had 7.1 in 2021 @.", "missing"),
    ];
    expect("s.csv", NORDICS, &cases);
    let costs = "item,2019\nCosts,90\nEmployee expenses,40\nTotal assets,700\nTotal current assets,200";
    let cases = [
        ("Staff costs were 40 in 2019 @.", "doubtful"),
        ("Total assets were 200 in 2019 @.", "doubtful"),
        ("Total current assets were 700 in 2019 @.", "missing"),
    ];
    expect("s.csv", costs, &cases);
}

#[test]
fn a_unit_counts_wherever_it_stands() {
    let cases = [
        ("ward,change %\nHarbour,-12.5", "Harbour changed by -12.5% @.", "located"),
        ("ward,change %\nHarbour,-12.5", "Harbour fell 12.5% @.", "located"),
        ("ward,\"Cost, in thousands\"\nHarbour,\"1,250\"", "Harbour costs $1.25 million @.", "located"),
        ("ward,\"Cost, in thousands\"\nHarbour,\"1,250\"", "Harbour costs $1.25 billion @.", "missing"),
        (
            "item,unit,value\nSales,USD million,12\nMargin,%,8",
            "Sales were $12 million, and the margin 8% @.",
            "located",
        ),
        (
            "(in thousands),,2019\nNet loss,$,\"(39,928)\"",
            "The net loss was $39.9 million in 2019 @.",
            "located",
        ),
        ("item,2019\nResult,\"(39,928)\"", "The result was -39,928 @.", "located"),
        ("item,HK$ million\nFine,5", "The fine was US$5 million @.", "missing"),
        ("(in millions),2024\nAsia,412\nEurope,233", "Europe came to $233 million @.", "located"),
        ("项目,2023 万元\n收入,12000", "收入为1.2万元 @。", "doubtful"),
        ("项目,2023 万元\n收入,12000", "收入为1.2亿元 @。", "located"),
        ("ward,change %\nHarbour,12.5", "Harbour fell 12.5% @.", "doubtful"),
        ("ward,deaths,change %\nHarbour,552,-12.5", "Deaths in Harbour fell 12.5% @.", "located"),
        ("item,2019\nNet income (loss),\"(39,928)\"", "Net income was 39,928 @.", "doubtful"),
        ("item,2019\nNet income (loss),\"12,507\"", "The net loss was 12,507 @.", "doubtful"),
        ("ward,homes\nHarbour,44", "Harbour has 44% @.", "doubtful"),
        (
            "year,sales\n2023,12500000",
            "Sales, in millions:\n\n| Year | Sales |\n|-|-|\n| 2023 | 12.5 |\n\nSource: @",
            "located",
        ),
    ];
    for (source, report, expected) in cases {
        expect("s.csv", source, &[(report, expected)]);
    }
}

#[test]
fn a_pinned_figure_is_checked_at_its_pin() {
    let cases = [
        ("It was 3.5 @#cell=3,3.", "located"),
        ("Norway had 3.5 in 2021 @#row=3-4.", "located"),
        ("Norway had 4.4 in 2021 @#row=3-4.", "missing"),
        ("Norway had 4.4 in 2021 @#cell=4,3.", "doubtful"),
        ("Norway had 3.5 in 2021 @#cell=2,3.", "doubtful"),
        ("Norway had 3.5 in 2021 @#cell=90,3.", "doubtful"),
        ("Norway had 9.9 in 2021 @#cell=3,3.", "missing"),
    ];
    expect("s.csv", NORDICS, &cases);
    let filler = "The committee met and the minutes were approved.\n\n".repeat(40);
    let page = format!("Lead in paint samples was the topic.\n\n{filler}The share came to 19%.");
    let cases = [
        ("19% of paint samples held lead @.", "doubtful"),
        ("19% of paint samples held lead @#L83.", "located"),
        ("19% of paint samples held lead @#:~:text=share%20came,19%25.", "located"),
        ("19% of paint samples held lead @#:~:text=words%20that%20went.", "doubtful"),
        ("The share came to 19% @#results.", "located"),
        ("The share came to 19% @#L1.", "doubtful"),
    ];
    expect("s.txt", &page, &cases);
}

#[test]
fn an_unreadable_link_excuses_only_what_no_other_source_refutes() {
    let cases = [
        ("Lead was found in 99% of samples @ ([t](closed)).", "missing"),
        ("Wells cost 99% more @ ([t](closed)).", "unreadable"),
    ];
    expect("s.txt", "Lead was found in 27% of samples.", &cases);
}

#[test]
fn a_label_needs_no_source_and_is_doubted_only_beside_another() {
    let cases = [
        ("Under Rule 12, deaths in 53-week years were 9 per 100,000 @.", "located"),
        ("Deaths were 9 per 1,000 @.", "doubtful"),
        ("In the 19th century, S&P 500 firms were third of four, with deaths of 9 @.", "located"),
        ("Last week 450 people died @.", "missing"),
        ("## Deaths were 450 @", "missing"),
    ];
    expect("s.txt", "Deaths were 9 per 100,000.", &cases);
}

#[test]
fn a_repeated_figure_inherits_only_on_its_own_subject() {
    let cases = [
        (
            "It has 4,812 workers @.\n\nAll 4,812 workers are paid.\n\nMalaria killed 4,812 children.",
            "located located uncited",
        ),
        ("Revenue rose 40% @.\n\nWe assume revenue rises 40%.", "missing"),
        ("So 9,999 × 1 = 9,999.\n\nIt has 9,999 staff.", "uncited uncited"),
        ("It has 4,812 workers, and 27% are new @.\n\nSo 4,812 × 0.27 ≈ 1,299 are new.", "located located"),
        ("It has over 1,000 workers @.\n\nOver 1,000 workers are many.", "doubtful doubtful"),
    ];
    expect("s.txt", "It has 4,812 workers, and 27% are new. Revenue rose 4%.", &cases);
    let table = "| Country | 2020 |\n|-|-|\n| Sweden | 7.1 |\n| Norway | 0.4 |\n\nSource: @\n\n# Again\n\n";
    let cases = [
        (&format!("{table}Sweden had 7.1 in 2020.")[..], "located located located"),
        (&format!("{table}Norway had 7.1 in 2020."), "located located uncited"),
    ];
    expect("s.csv", NORDICS, &cases);
}

#[test]
fn a_repeat_is_backed_no_better_than_what_it_repeats() {
    let cases = [
        ("Sweden had 9,312 deaths in 2020 @.\n\nNorway had 9,312 deaths in 2020 @.", "located missing"),
        ("The margin was -12.5% @.\n\nThe margin was +12.5%.", "located doubtful"),
        (
            "The margin was 12.5% @.\n\nSo 12.5% × 1,000 = 125 units.\n\nIn all it is 125 units.",
            "doubtful doubtful doubtful",
        ),
        (
            "It lost 9,871 × 2 = 19,742 tonnes ([x](closed)).\n\nIt lost 19,742 tonnes.",
            "unreadable unreadable",
        ),
        ("Norway had 99,999 = 99,999 × 1 deaths @.", "missing"),
    ];
    let source =
        "Sweden had 9,312 deaths in 2020.\n\nNorway had 4,436 deaths in 2020.\n\nThe margin was -12.5%.";
    expect("s.txt", source, &cases);
}

#[test]
fn periods_and_initials_tell_cells_apart() {
    let source = "window,WHO expected,KK expected,gap from expected\n2020,1771,1811,41\n2020-2021,3552,3634,82\n2021,1781,1823,42";
    let row = |cells: &str| {
        format!("| Window | K&K expected | Part from expected |\n|-|-|-|\n| {cells} |\n\nSource: @")
    };
    let cases = [
        (&*row("2020-2021 | 3,634 | 82"), "located"),
        (&row("2020-2021 | 1,811 | 41"), "missing"),
        (&row("2020 | 3,634 | 82"), "doubtful"),
        ("In 2021 WHO expected 42 fewer @.", "doubtful"),
    ];
    expect("s.csv", source, &cases);
}

#[test]
fn a_year_goes_with_its_month_and_an_undated_table_refutes_none() {
    let source = "The ferry closed in 2013 after a storm.\n\nThe harbour bridge opened in April 2010.";
    let cases = [
        ("The harbour bridge opened in April 2010 @.", "located"),
        ("The harbour bridge opened in April 2013 @.", "missing"),
    ];
    expect("s.txt", source, &cases);
    let cases = [
        ("Fees as reported were 5,120 @.", "located"),
        ("Fees as reported were 4,870 @.", "doubtful"),
        ("Fees as reported were 5,120 in 2021 @.", "doubtful"),
    ];
    expect("s.csv", "Item,As reported,Restated\nFees,5120,4870\nRent,730,745", &cases);
}

#[test]
fn a_statistic_goes_by_any_of_its_usual_names() {
    let cases = [
        ("Ford's average CO2 is 201.4 @.", "located"),
        ("Ford's maximum CO2 is 342.0 @.", "located"),
        ("Ford's average CO2 is 188.0 @.", "missing"),
        ("Ford's maximum CO2 is 201.4 @.", "missing"),
        ("Ford's mean CO2 is 188.0 @.", "missing"),
        ("The means for CO2 are 188.0 for Ford and 171.5 for Fiat @.", "missing"),
        ("These figures mean Ford's CO2 reaches 342.0 @.", "located"),
        ("This means Ford's CO2 reaches 342.0 @.", "located"),
        ("These figures mean Ford's median CO2 is 201.4 @.", "missing"),
    ];
    for mean in ["mean", "means", "avg", "average"] {
        let source =
            format!("make,{mean}_co2,median_co2,max_co2\nFord,201.4,188.0,342.0\nFiat,176.2,171.5,260.3");
        expect("s.csv", &source, &cases);
    }
}

#[test]
fn a_change_between_two_figures_of_a_sentence_is_worked_out() {
    let cases = [
        ("Sweden had 88,500 in 2019, down from 91,900 in 2018, a fall of 3.7% @.", "located"),
        ("Sweden had 88,500 in 2019, down from 91,900 in 2018, or 3,400 fewer @.", "located"),
        ("Sweden had 88,500 in 2019, down from 91,900 in 2018, a fall of 4.7% @.", "missing"),
        ("Sweden saw a fall of 3.7% @.", "missing"),
    ];
    expect("s.csv", "country,2018,2019\nSweden,91920,88545\nNorway,40704,40458", &cases);
}

#[test]
fn a_cell_holds_only_for_the_row_and_the_year_that_the_claim_names() {
    let source = "country,code,visit,2022,2023\nSweden,SWE,2024-03-05,112,-\nNorway,NOR,2024-04-01,179,266";
    let cases = [
        ("Norway had 112 in 2022 @.", "missing"),
        ("Spain had 179 in 2022 @.", "doubtful"),
        ("Sweden had 112 in 2023 @.", "doubtful"),
        ("Sweden had 112 in 2022 @.", "located"),
    ];
    expect("s.csv", source, &cases);
    let quarter =
        |name: &str, staff: u32| format!("# {name}\n\n| Site | Staff |\n|-|-|\n| Leeds | {staff} |\n\n");
    let cases = [("Leeds had 455 staff in Q2 @.", "located"), ("Leeds had 455 staff in Q1 @.", "doubtful")];
    expect("s.md", &(quarter("Q1", 412) + &quarter("Q2", 455)), &cases);
}

#[test]
fn the_passages_hold_what_a_pin_points_to() {
    let heads: Vec<String> = (1..=30).map(|column| format!("measurement {column}")).collect();
    let cells: Vec<String> = (101..=130).map(|value| value.to_string()).collect();
    let source = format!("site,{}\nLeeds,{}", heads.join(","), cells.join(","));
    let receipt = receipt("s.csv", &source, "Leeds has a wide interval @#cell=2,28-2,29.");
    assert_eq!(receipt.claims[0].passages[0], "site: Leeds; measurement 27: 127; measurement 28: 128");
}

#[test]
fn odd_input_is_no_crash() {
    let reports = [
        "> It is closing soon `é`— Ann @",
        "264337593543950335兆2020-22 @",
        "79228162514264337593543950335 cents + 1 million = 5 @.",
    ];
    for report in reports {
        assert_eq!(receipt("s.txt", "Nothing.", report).claims.len(), 1, "{report}");
    }
}

#[test]
fn a_quotation_may_span_sentences_or_name_a_row() {
    expect(
        "s.txt",
        "It is old. It leaks a lot, they say.",
        &[("“It is old. It leaks … they say” @.", "located")],
    );
    let cases = [
        ("“country: Norway; 2020: 0.4; 2021: 3.5” @", "located"),
        ("“country: Norway; 2021: 0.4; 2020: 3.5” @", "missing"),
    ];
    expect("s.csv", NORDICS, &cases);
}

#[test]
fn a_receipt_from_older_readers_opens_and_is_compared_by_bytes() {
    let older = r#"{"ok": true, "claims": [], "reasoned": [], "sums": [], "sources": [
        {"url": "same.pdf", "status": "read", "sha256": "a", "text_sha256": "old text"},
        {"url": "revised.pdf", "status": "read", "sha256": "b", "text_sha256": "old text"}]}"#;
    let source = |url: &str, bytes: &str| SourceCheck {
        sha256: Some(bytes.into()),
        text_sha256: Some("new text".into()),
        reader: Some(2),
        ..SourceCheck::new(url, Access::Read)
    };
    let mut now =
        Receipt { sources: vec![source("same.pdf", "a"), source("revised.pdf", "c")], ..Receipt::default() };
    now.compare(&serde_json::from_str(older).unwrap());
    assert_eq!([now.sources[0].changed, now.sources[1].changed], [Some(false), Some(true)]);
}
