use phin_classfile::Mutf8;
use phin_classfile::signature::{ClassSignature, MAX_NESTING, MethodSignature, SignatureError, TypeSignature};
use proptest::prelude::*;

use crate::bad_input::seeded;

fn text(text: &str) -> Mutf8<'_> {
    Mutf8::from_ascii(text)
}

#[test]
fn a_type_prints_as_in_source() {
    for (signature, source) in [
        ("[[TT;", "T[][]"),
        ("Lp/Map<*+[I-Lp/A$B;>;", "p.Map<?, ? extends int[], ? super p.A$B>"),
        ("Lp/Outer<TK;>.Middle.Inner<TV;>;", "p.Outer<K>.Middle.Inner<V>"),
        ("Lscala/Option<I>;", "scala.Option<int>"),
    ] {
        assert_eq!(TypeSignature::parse(text(signature)).unwrap().to_string(), source);
    }
}

#[test]
fn a_class_and_a_method_print_their_bounds() {
    let class = "<K:Ljava/lang/Object;V::Lp/Face;:Lp/Other<TV;>;>Lp/Base<TK;>;Lp/A;Lp/B;";
    assert_eq!(
        ClassSignature::parse(text(class)).unwrap().to_string(),
        "<K, V extends p.Face & p.Other<V>> extends p.Base<K> implements p.A, p.B"
    );
    let method = MethodSignature::parse(text("<X:Lp/Failure;>(J[TX;)V^TX;^Lp/Other;")).unwrap();
    assert_eq!(method.declaration("run"), "<X extends p.Failure> void run(long, X[]) throws X, p.Other");
}

#[test]
fn an_error_stands_where_the_text_goes_wrong() {
    for (signature, offset) in
        [("", 0), ("Lp/A", 4), ("Lp//A;", 3), ("Lp/A<>;", 5), ("Lp/A<Lp/B<Q>;>;", 10), ("TT;x", 3), ("[", 1)]
    {
        assert_eq!(TypeSignature::parse(text(signature)), Err(SignatureError::Malformed(offset)), "{signature}");
    }
    assert_eq!(MethodSignature::parse(text("(V)V")), Err(SignatureError::Malformed(1)));
}

#[test]
fn arguments_nest_up_to_the_limit_and_no_further() {
    let nested = |depth| format!("{}TT;{}", "LA<".repeat(depth), ">;".repeat(depth));
    assert!(TypeSignature::parse(text(&nested(MAX_NESTING))).is_ok());
    assert_eq!(TypeSignature::parse(text(&nested(10_000))), Err(SignatureError::NestedTooDeeply(3 * MAX_NESTING + 3)));
}

fn reference_type() -> impl Strategy<Value = String> {
    r"T[A-Z]{1,2};|L([a-z]/){0,2}[A-Z$];|\[{1,3}[IJZ]".prop_recursive(4, 24, 3, |inner| {
        let argument = prop_oneof![Just("*".to_owned()), ("[+-]?", inner).prop_map(|(sign, bound)| sign + &bound)];
        let class = ("[A-Z]", prop::collection::vec(argument, 1..3))
            .prop_map(|(name, all)| format!("{name}<{}>", all.concat()));
        (r"\[?", prop::collection::vec(class, 1..3))
            .prop_map(|(array, classes)| format!("{array}Lp/{};", classes.join(".")))
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_signature_encodes_as_it_was_parsed([bound, parameter, result] in [reference_type(), reference_type(), reference_type()]) {
        let signature = format!("<T:{bound}U::{bound}>({parameter}I){result}^TT;");
        prop_assert_eq!(MethodSignature::parse(text(&signature)).unwrap().encode().to_string(), signature);
    }
}
