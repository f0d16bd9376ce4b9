"""What each kind of request stores in its `body`."""

from typing import Literal, NotRequired, TypedDict, cast

from core.agents.traffic import Json

Kind = Literal["approval", "plan", "question", "link", "budget", "settings"]


class Body(TypedDict, total=False):
    """What a request of any kind may have."""

    agent: str
    """The agent's name when the request was opened."""
    fingerprint: str
    """Set if a call of the agent's opened it. It is the same only for the identical request."""
    detached: Literal[1]
    """Set if its turn has ended of its own accord."""


class ApprovalBody(Body):
    action: Json
    """The fields of a `ToolAction`."""
    scope: str
    links: dict[str, str]
    guarded: NotRequired[list[str]]
    """The paths whose new text is not shown."""
    options: list[Json]
    """The agent's own, as ACP gives them."""
    always: bool
    """Whether the agent's "always" options are offered."""
    rule: str
    askers: list[str]
    """Those who may not allow it, when its rule needs a second person."""


class PlanBody(Body):
    plan: str
    options: list[Json]
    """Empty if no call waits for it."""
    movable: bool
    """Whether it can be carried out in a worktree of its own."""
    next_mode: str | None


class QuestionBody(Body):
    message: str
    schema: Json


class LinkBody(Body):
    message: str
    url: str


class BudgetBody(Body):
    spent: float
    limit: float
    step: float
    day: NotRequired[float]
    """When the person's day began, if the budget is a daily one."""


class SettingsFile(TypedDict):
    name: str
    digest: str
    text: str | None
    """None if it may hold keys."""


class SettingsBody(Body):
    files: list[SettingsFile]


class HasBody:
    """Gives a request's body as its kind's type. Asking for another kind's is a bug."""

    kind: Kind
    body: Body

    @property
    def as_approval(self) -> ApprovalBody:
        assert self.kind == "approval"
        return cast(ApprovalBody, self.body)

    @property
    def as_plan(self) -> PlanBody:
        assert self.kind == "plan"
        return cast(PlanBody, self.body)

    @property
    def as_question(self) -> QuestionBody:
        assert self.kind == "question"
        return cast(QuestionBody, self.body)

    @property
    def as_link(self) -> LinkBody:
        assert self.kind == "link"
        return cast(LinkBody, self.body)

    @property
    def as_budget(self) -> BudgetBody:
        assert self.kind == "budget"
        return cast(BudgetBody, self.body)

    @property
    def as_settings(self) -> SettingsBody:
        assert self.kind == "settings"
        return cast(SettingsBody, self.body)

    @property
    def askers(self) -> list[str]:
        return self.as_approval["askers"] if self.kind == "approval" else []
