"""The public files of the three analyses."""

from doxa.analysis.sets.named import NamedSet
from doxa.analysis.sets.sources import GITHUB, Source

_EXAMPLES = f"{GITHUB}/pytorch/examples/77f55b912142e11fcfdf5b530231fb9c52f181e8"
_GELP = f"{GITHUB}/nii-cl/gelp/5b0e71d29aba009de74bb1db92242f544b79a286"
_BELIEF = f"{GITHUB}/pennydy/llm_belief/ad2c36d75f9d14d192d193f7db919035c41619bd"
_RSA = f"{GITHUB}/pennydy/Projectivity_RSA/4b6266f5e77f0d074216e8650d373e25409875f6"
_SNLI = f"{GITHUB}/acmi-lab/counterfactually-augmented-data/6f232a1d2a11462a30ce08fb4825b734ab30828e"
_SYNTAX = f"{GITHUB}/Aatlantise/syntactic-augmentation-nli/e3f0a1d354b69deb9902770bcef39b850a90e746"
_MMLU = f"{GITHUB}/HaeChan0305/MLILAB-FedLLM/d92730e8bacd7b3a61e551e015e40588e10234b4"

WIKITEXT_VALID = Source(
    "wikitext2/valid.txt",
    f"{_EXAMPLES}/word_language_model/data/wikitext-2/valid.txt",
    "f0737ed31fc1329026e95cb8b98e19c2a182c39c240ab909dc31abf2f8af58e8",
)
WIKITEXT_TEST = Source(
    "wikitext2/test.txt",
    f"{_EXAMPLES}/word_language_model/data/wikitext-2/test.txt",
    "d790b833ef8cf03a90db7bf1271b7520b83c45ce07ba3c1a9699df81e239eca0",
)
GELP_FOR_MODELS = Source(
    "gelp/gelp_with_human_label_for_model_evaluation.csv",
    f"{_GELP}/dataset/gelp_for_model_evaluation/gelp_with_human_label_for_model_evaluation.csv",
    "d6b160a60ef3a80c7ab7585542909cc40049c3aa894dc2c1f55a62e2c2bd3cc0",
)
GELP_FOR_PEOPLE = Source(
    "gelp/gelp_with_human_labels.csv",
    f"{_GELP}/dataset/gelp_for_human_experiment/gelp_with_human_labels.csv",
    "cc19a59a704f891dfacf467840a54f37408daab6bcf45845074c8fadfe27cb57",
)
SNLI_TRAIN = Source(
    "nli/snli_counterfactual_train.tsv",
    f"{_SNLI}/NLI/all_combined/train.tsv",
    "b04c0e249b71949345afc20f8c31c355533a705a68805492f21cddc49d27234f",
)
SNLI_DEV = Source(
    "nli/snli_counterfactual_dev.tsv",
    f"{_SNLI}/NLI/all_combined/dev.tsv",
    "35c585cef5fc68e3713ee4bac83242aa7c4bfc6b51f16e9745b674c358ebd500",
)
INVERTED = Source(
    "nli/inv_trsf_large.tsv",
    f"{_SYNTAX}/datasets/inv_trsf_large.tsv",
    "abefff50916fc566fcbb0336134bc449b19d6a54db1f3e924e0174314569b3ef",
)
PASSIVISED = Source(
    "nli/pass_trsf_large.tsv",
    f"{_SYNTAX}/datasets/pass_trsf_large.tsv",
    "5d134be25fb41d28157005b27fcb452b52f569e4ecd800681cd1aea37a9c032e",
)
HUMAN_CERTAINTY = Source(
    "projection/projection_prior.csv",
    f"{_BELIEF}/data/projection/projection_prior.csv",
    "ae6e55636f40ac73fd7b770c57861ae855640c6cf6e974c6a80671678546e6b5",
)
HUMAN_BELIEF = Source(
    "projection/bda_data.csv",
    f"{_BELIEF}/model/bda_data.csv",
    "274b43b36df4e946f72452cbf74703e34d02ed6dfca1767ac262e7c9e37b07d4",
)
PRIOR_BINS = Source(
    "projection/binned-priors.csv",
    f"{_RSA}/models/interrogatives/data/binned-priors.csv",
    "78df3b63538b5797c73cb4bf100985ee8b7ad5925c2213a2bc7aee0ddd646ebb",
)
RECORDED_RSA = Source(
    "projection/RSA_results.csv",
    f"{_BELIEF}/data/projection/RSA_results.csv",
    "626730760d15c16fe3843408915e2641b6562e6f26de94cf772fc440fb1af192",
)
RECORDED_PRIORS = {
    "gpt-4": Source(
        "projection/prior_generate_system_gpt-4.csv",
        f"{_BELIEF}/data/prior/prior_generate_system_gpt-4.csv",
        "f24c903ca898c5132a1037a4964ea62efc0220311d5cdbcc35a6fcd4872089cc",
    ),
    "gpt-4o": Source(
        "projection/prior_generate_system_gpt-4o.csv",
        f"{_BELIEF}/data/prior/prior_generate_system_gpt-4o.csv",
        "76991ff666c7c9689d8c2901cc17e4c5d8d7d2e4f36d079f3147328103f856ff",
    ),
    "gpt-3.5-turbo": Source(
        "projection/prior_generate_system_gpt-3.5-turbo.csv",
        f"{_BELIEF}/data/prior/prior_generate_system_gpt-3.5-turbo.csv",
        "ca9c1c03c169a93a2841a61217da79daeb6547f6fb945c9042568e8826ef1268",
    ),
}
RECORDED_CERTAINTY = {
    "gpt-4": Source(
        "projection/projection_generate_system_gpt-4-certainty.csv",
        f"{_BELIEF}/data/projection/projection_generate_system_gpt-4-certainty.csv",
        "addb8f4f5c4dd36058eac87b52ea93cd932e5675ad650cded54ab6caee928a8b",
    ),
    "gpt-4o": Source(
        "projection/projection_generate_system_gpt-4o-certainty.csv",
        f"{_BELIEF}/data/projection/projection_generate_system_gpt-4o-certainty.csv",
        "fa04593553988076da27f91790e719300a5041e9cc816633e818485e53213f43",
    ),
    "gpt-3.5-turbo": Source(
        "projection/projection_generate_system_gpt-3.5-turbo-certainty.csv",
        f"{_BELIEF}/data/projection/projection_generate_system_gpt-3.5-turbo-certainty.csv",
        "382aa955625ad21981b183e50f54cc0831934d58e01f17cd957f3bd3ed61141a",
    ),
}
_MMLU_CHECKSUMS = {
    "business_ethics": (
        "27987aed70d9550924d6af037c38597bfd67a4fe9513814cac0d052ab9a8e048",
        "7ce6063b0ed2ba08ac51cc94be1708ce91aeecd17f71cabbb2f86b4e80f3876a",
    ),
    "formal_logic": (
        "9e8985f49563f9817a76a715358c501fb8c263ade6a7c1af47e1f90f1dd11513",
        "c72df82993166fc1c9b3f145964b1b4791ce512c0d3f22919e9b46aaea17ef4b",
    ),
    "high_school_biology": (
        "18b65297f30fb31daddde1f69f07aabdbd9013830436888f9c9b410ac2153aa1",
        "4ffe58996b33947fae8f374124c20f95560b773cbd3c9cafea0a3e90bcf4140b",
    ),
    "high_school_geography": (
        "55d2bcd20524a0d0c8b39fb9b48aec36adfdb93ca2009271a58cc02d60fc89e3",
        "4c0c06e32b73ec3f5b55bdab2a124b3b9736e888d2edadc6f40d6172052f7507",
    ),
    "high_school_mathematics": (
        "36aa098c79f22f75415dd74c306de1faa07082257ed9fa8fe650111f78b35d74",
        "56b119f139ba07c0e2a9616e60397e3415cdca1532ae217ac6d8fd1bddfc96f7",
    ),
    "high_school_psychology": (
        "3a055107cbe9855a68483c2a8f816aada2294a9b1c078365e88c91ed62bec745",
        "c7aabf2ccfee7489bf1494cfa1504a679eb69e27caa7d64bd1e9e63cff5c3fe9",
    ),
    "logical_fallacies": (
        "721672e4daf2ea761545776077c4825d90b2132ed847126fdf9b21f1b594da43",
        "f40e1e6098a69cd8511c009f024c7d7caaad4a2f7cb9501be5a377167a5def60",
    ),
    "moral_scenarios": (
        "d6c0dcd5f9fe19c5bbb8de7d3218428c587b96f932498a44820a21d55c2917ed",
        "1776d1bf56388452ef80112bb1b5e94a6017abcb79b11540927e98f92cee8fba",
    ),
    "philosophy": (
        "42d9b8146f5dda534ad75bac24defcc9e41d61957cdfd9060c79d837274eccdd",
        "74576271e2f9e3a01b4c437209323e833fb09a4e3a79217b16caa65e94ee8ba0",
    ),
    "sociology": (
        "6221f18fd45181970c705606c7692e7218fc1aee33970fd55cd432ddfd6fe320",
        "7ee6baaa0082e04a03a64a722ab50b495edb49c26306e850a49e26b1a4edc88d",
    ),
}
MMLU = {
    subject: {
        split: Source(f"mmlu/{split}/{subject}_{split}.csv", f"{_MMLU}/data/mmlu/{split}/{subject}_{split}.csv", sha256)
        for split, sha256 in zip(("dev", "test"), checksums, strict=True)
    }
    for subject, checksums in _MMLU_CHECKSUMS.items()
}

ANALYSIS_DATA = {
    "wikitext2": NamedSet(
        "For sparsity: general text, in the version with <unk>",
        "WikiText-2 (Merity et al. 2017)",
        "CC BY-SA",
        (WIKITEXT_VALID, WIKITEXT_TEST),
    ),
    "mmlu": NamedSet(
        "For sparsity: ten subjects, from a reformatted copy",
        "MMLU (Hendrycks et al. 2021)",
        "MIT",
        tuple(source for splits in MMLU.values() for source in splits.values()),
    ),
    "projection": NamedSet(
        "For rsa: people's and GPT models' ratings",
        "Degen and Tonhauser (2021), Pan and Degen (2023), Pan and Bergen (2025)",
        "none stated",
        (
            HUMAN_CERTAINTY,
            HUMAN_BELIEF,
            PRIOR_BINS,
            RECORDED_RSA,
            *RECORDED_PRIORS.values(),
            *RECORDED_CERTAINTY.values(),
        ),
    ),
    "gelp": NamedSet(
        "For gelp: 7,680 items with people's answers",
        "GELP (Asami and Sugawara 2024)",
        "CC BY 4.0",
        (GELP_FOR_MODELS, GELP_FOR_PEOPLE),
    ),
    "nli": NamedSet(
        "For gelp grid: 10,760 training pairs",
        "Kaushik, Hovy and Lipton (2020), on SNLI; Min et al. (2020), on MNLI",
        "Apache-2.0 and MIT; SNLI is CC BY-SA 4.0",
        (SNLI_TRAIN, SNLI_DEV, INVERTED, PASSIVISED),
    ),
}
