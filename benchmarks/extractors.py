"""What each extractor costs on one thread, from file to descriptor, beside the default."""

from common import data_parser, pictures, print_table, side_by_side
from proxhist_plugin import get_extractor, list_extractors


def main():
    files = pictures(data_parser(__doc__).parse_args().data, "corel1k")[::5]
    rivals = {info.name: get_extractor(info.name) for info in list_extractors() if not info.error}
    extracting = side_by_side(
        {name: lambda fex=fex: [*map(fex.extract, files)] for name, fex in rivals.items()}, rounds=3
    )
    rows = []
    for name, fex in rivals.items():
        descriptors = list(fex.extract_many(files))
        records = fex.records(descriptors)
        scoring = side_by_side({name: lambda f=fex, r=records: [f.score(query, r) for query in r]})
        rows.append(
            [
                name,
                f"{extracting[name] / len(files) * 1e3:.2f}",
                f"{extracting[name] / extracting['proxhist']:.2f}",
                f"{scoring[name] / len(files) ** 2 * 1e6:.2f}",
                f"{len(descriptors[0].to_bytes()):,}",
            ]
        )
    print_table(["extractor", "ms a picture", "times the default", "µs a pair", "bytes"], rows)


if __name__ == "__main__":
    main()
