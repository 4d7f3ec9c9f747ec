"""Which of a prepared job's pieces hold a plane, or a pixel of it."""

from collections.abc import Mapping

from mrfstudio.restore.arrangement import Arrangement
from mrfstudio.restore.job import Job
from mrfstudio.restore.pieces import Piece, coupled_axes


def depth_at(job: Job, at: Mapping[str, int]) -> int:
    """How deep a plane lies along the axis that the job's pieces span, if they span one."""
    return at.get(Arrangement(job.image, coupled=coupled_axes(job.plan.resolved)).depth, 0)


def crosses(job: Job, piece: Piece, at: Mapping[str, int]) -> bool:
    """Part of that plane is the piece's to restore."""
    here = all(at.get(axis, 0) == index for axis, index in piece.core.at.items())
    return here and piece.core.z.start <= depth_at(job, at) < piece.core.z.stop


def covers(job: Job, piece: Piece, at: Mapping[str, int], row: int, column: int) -> bool:
    rows, columns = piece.core.rows, piece.core.columns
    return (
        crosses(job, piece, at) and rows.start <= row < rows.stop and columns.start <= column < columns.stop
    )
