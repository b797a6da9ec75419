from tagger.core.characters import to_code_points, to_text
from tagger.core.variants import apply_variants, build_variant_table


def convert_text(text, vocabulary):
    table = build_variant_table(to_code_points(vocabulary))
    return to_text(apply_variants(to_code_points(text), table))


def test_variants_either_script_maps_to_vocabulary_script():
    assert convert_text("學習漢語", "学习汉语") == "学习汉语"
    assert convert_text("学习汉语", "學習漢語") == "學習漢語"


def test_variants_several_candidates_uses_most_frequent():
    assert convert_text("发", "發發髮") == "發"
    assert convert_text("发", "發髮髮") == "髮"


def test_variants_only_rare_character_is_replaced():
    assert convert_text("後", "后" * 9 + "後") == "后"
    assert convert_text("乾干", "乾乾干干干") == "乾干"


def test_variants_regional_forms_are_replaced():
    assert convert_text("裡裏", "里") == "里里"


def test_variant_table_without_han_is_empty():
    for vocabulary in ("", "word 단어"):
        assert len(build_variant_table(to_code_points(vocabulary))) == 0


def test_variant_table_chained_variants_is_idempotent():
    table = build_variant_table(to_code_points("发" * 4 + "發" * 16 + "髮"))
    assert table[ord("髮")] == ord("發")
    assert (apply_variants(table, table) == table).all()
