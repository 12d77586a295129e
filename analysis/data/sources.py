"""Public data files: where each comes from, and fetching it once."""

import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from doxa.simulator.passages.published import published_files
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.files import data_home, make_folder, write_atomically
from doxa.simulator.support.progress import Monitor, Progress


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    """Its place under `DOXA_DATA`."""
    url: str
    sha256: str
    other_form: tuple[str, str] | None = None
    """The place and checksum of a file with the same values, which serves where it is already there."""

    @property
    def path(self) -> Path:
        other = self.other_form and data_home() / self.other_form[0]
        return other if other and other.is_file() else data_home() / self.file

    @property
    def present(self) -> bool:
        return self.path.is_file()

    def read(self, monitor: Monitor) -> bytes:
        path = self.path
        if path.is_file():
            data = path.read_bytes()
            if not self._is_genuine(data):
                raise DoxaError(f"{path} is not the published file: its checksum differs. Delete it to fetch it again.")
            return data
        monitor.emit(Progress(f"Downloading {self.file}"))
        by_hand = f"Download {self.url} and save it as {path}."
        try:
            with urlopen(self.url, timeout=20) as response:
                data = bytes(response.read())
        except (OSError, HTTPException):
            raise DoxaError(f"Cannot fetch {self.file}. {by_hand}") from None
        if not self._is_genuine(data):
            raise DoxaError(f"The download of {self.file} has the wrong checksum. {by_hand}")
        make_folder(path.parent)
        write_atomically(path, data)
        return data

    def check_address(self) -> None:
        try:
            urlopen(Request(self.url, method="HEAD"), timeout=5).close()
        except (OSError, HTTPException):
            raise DoxaError(f"Cannot reach {urlsplit(self.url).netloc}. Connect, or copy the files by hand.") from None

    def fetched(self, monitor: Monitor) -> Path:
        self.read(monitor)
        return self.path

    def _is_genuine(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() in (self.sha256, *(self.other_form or ())[1:])


GITHUB = "https://raw.githubusercontent.com"


def published(folder: str) -> tuple[Source, ...]:
    """Of the files that the reader's training material rests on."""
    files = published_files().items()
    return tuple(Source(file, f"{GITHUB}/{quote(path)}", sha) for file, (path, sha) in files if file.startswith(folder))


HITOM = Source(
    "hitom/Hi-ToM_data.json",
    f"{GITHUB}/ying-hui-he/Hi-ToM_dataset/56dda76fbbbcd510d51e91837fe19b7df2108562/Hi-ToM_data.json",
    "1c4077bbcdf815b91dbb791b60dbce3920a98bd63317954ebf94a532d43cd573",
)
TOMI = Source(
    "tomi/corrected_test_balanced.jsonl",
    f"{GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/fixedtomi/test_balanced.jsonl",
    "f6c029c38366fe657123b422fb8e5604ca9cf9b0bba3b49c9fe5a6ad1b10a294",
)
_BIGTOM = f"{GITHUB}/shawnsihyunlee/simulatedtom/15cfd30b33dcad4fe64ed160eb6eb2417f9c5387/data/conditions"
BIGTOM_BELIEF, BIGTOM_ACTION = (
    tuple(
        Source(
            f"bigtom/forward_{task}_{belief}_belief.csv", f"{_BIGTOM}/0_forward_{task}_{belief}_belief/stories.csv", sha
        )
        for belief, sha in zip(("true", "false"), checksums, strict=True)
    )
    for task, *checksums in (
        (
            "belief",
            "220c1be62f33e127343885446131808064fc236b43a56151265154a237479091",
            "c4ceadb26e6ef3f63aa2bfdf82cf751fb6a549582091b645a6f9459b8ac36e65",
        ),
        (
            "action",
            "131b6c6b4f563f77fbe5ac561c4ec852fc95f0cd87e71ade052bf41bffbed229",
            "752c87d836624247a1d1f59bd83fb3290ad2b4c6d186d115644c10472556b4a4",
        ),
    )
)
TOMI_ZIP = Source(
    "tomi/tomi_balanced_story_types.zip",
    f"{GITHUB}/facebookresearch/ToMi/dea2bca9b366c41cdab0bd717353cc02453e193e/tomi_balanced_story_types.zip",
    "d8389ecf09749b4a49c56752a8ce44afac8c3d363391b5c29c8fa7032613ece6",
)
_TOMBENCH = f"{GITHUB}/zhchen18/ToMBench/4f491f0784ed31ef93a8837615fbc48f885cf78d/data"
TOMBENCH = tuple(
    Source(f"tombench/{task}.jsonl", f"{_TOMBENCH}/{quote(task)}.jsonl", sha256)
    for task, sha256 in (
        ("Faux-pas Recognition Test", "374272690aedfe34529cb83fc4368a38960da288fb8d787a7bf50aba65dd349c"),
        ("Strange Story Task", "f0a1c6e12b9d9b8b5c936ea3383b24100ef28ed6610078c1fc7bd6769d7ef914"),
    )
)
KOSINSKI = Source(
    "kosinski/ToM_tasks.py",
    f"{GITHUB}/joel-wu/how-large-language-models-encode-theory-of-mind/9b254e6f41a0b6f0808f1353d2a4b1123d56c01b/ToM_tasks.py",
    "bca215c947f7c13999c8a84fc8190deb7f83f41022acac2e00d3408ff5df2cd5",
    ("kosinski/ToM_tasks.json", "d3f3d12606fb22b60058c4bba91a2885a067d0681bc7613cf971cdbffea7c5ca"),
)
EXPLORETOM = Source(
    "exploretom/explore_tom.xlsx",
    f"{GITHUB}/bigai-ai/ToM-RL/2c9242673123ad76540dcef610925b657ae87dd0/data/cleaned_tom/raw/explore_tom.xlsx",
    "a83244fd67c0d11b715beb8ba59012f4c232057841a51886b91035df884c54da",
)


# The files of sparsity, rsa and gelp.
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
