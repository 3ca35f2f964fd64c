"""The failures that reviewers could not read, which a check leaves out of its figures and rules."""

from collections.abc import Set
from dataclasses import dataclass

import msgspec

from natadv_core.check.evaluator import Evaluator
from natadv_core.check.findings import FailingImage, Findings
from natadv_core.data.sample import Sample
from natadv_core.io.reviews import review_fingerprint


@dataclass(frozen=True)
class Dropped:
    """The images of one sign that reviewers could not read."""

    clean: bool = False
    images: tuple[FailingImage, ...] = ()

    @classmethod
    def of(
        cls, sample: Sample, findings: Findings, unreadable: Set[str], evaluator: Evaluator
    ) -> Dropped:
        """Each failure is rendered again, just as it was written for the review."""
        images = (
            image
            for image in (findings.failures if unreadable else ())
            if image.misreadings
            and review_fingerprint(evaluator.rendered(sample, image)) in unreadable
        )
        return cls(review_fingerprint(sample) in unreadable, tuple(images))

    def count(self, findings: Findings) -> int:
        """As a report lists failures: one for each model that misreads an image."""
        clean = sum(findings.already_wrong) if self.clean else 0
        return clean + sum(len(image.misreadings) for image in self.images)

    def taken_from(self, findings: Findings) -> Findings:
        kept = [image for image in findings.failures if image not in self.images]
        return msgspec.structs.replace(findings, failures=kept)
