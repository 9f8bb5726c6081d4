"""The words around a step can make a false equation right to print, and a plain identity false."""

import pytest

import dirderive as dd


@pytest.mark.parametrize(
    "text",
    [
        r"Let $\theta=(\mu,\sigma^2)$. $$p(\theta\mid x) \propto p(\theta)\prod_{i=1}^n \frac{1}{\sqrt{2\pi\sigma^2}}"
        r" e^{-(x_i-\mu)^2/(2\sigma^2)} \propto p(\theta)\prod_{i=1}^n e^{-(x_i-\mu)^2/(2\sigma^2)}$$",
        r"Let $\theta=(\mu,\sigma)$. $$\arg\max_\theta \left[\log p(\theta) - n\log\sigma\right]"
        r" = \arg\max_\theta \log p(\theta)$$",
        r"Let $n_k = \sum_i 1[z_i = k]$. $$p(z\mid x) \propto p(x\mid z)\prod_k \Gamma(n_k+\alpha)"
        r" \propto p(x\mid z)$$",
        r"$$p(z\mid w) \propto p(w\mid z)\prod_d \frac{B(n_d+\alpha)}{B(\alpha)} \propto p(w\mid z)$$",
        r"Let $\tau \sim \mathrm{Gam}(a,b)$. $$E_q[\tau(x-\mu)^2] = \tau E_q[(x-\mu)^2]$$",
        r"Let $\pi \sim \mathrm{Dir}(\alpha)$. $$E[\log\pi_k] = \log\pi_k$$",
        r"All logarithms are to base 2. $$\frac12\log(2\pi\sigma^2)+\frac12 = \frac12\log(2\pi e\sigma^2)$$",
        r"All logarithms are to base 2. $$\frac{d}{dp}\, p\log p = \log p + 1$$",
    ],
)
def test_a_step_that_the_words_make_false_does_not_hold(text):
    assert dd.check(text).steps[-1].kind in ("conditional", "unknown")


@pytest.mark.parametrize(
    "text",
    [
        r"All logarithms are to base 2. $$H(X) = 1.75$$ Doubling the alphabet gives $$\log(2M) = \log M + 1$$",
        r"$$H = \log 2^n = n$$ where the logarithm is to base 2.",
        r"対数の底は2とする。$$H = \log 2^n = n$$",
        r"定数項を無視すると $$-\frac12\log(2\pi\sigma^2) = -\log\sigma$$",
        r"定数倍を除いて $$\frac{d}{dx}(x-a)^2 = x-a$$",
        r"2次以上の項を無視すると $$(1+\epsilon)^2 = 1+2\epsilon$$",
        r"$x$ が十分小さいとき $$\log(1+x) = x$$",
        r"$n$ が十分大きいとき $$\frac{n(n-1)}{2} = \frac{n^2}{2}$$",
        r"スターリングの公式より $$\log n! = n\log n-n$$",
        r"売上は $$200\times 500 = 10\text{万円}$$",
        r"打率は $$\frac{30}{100} = 3割$$",
        r"The trip takes $3\times 40 = 2$ hours.",
        r"売上は $200\times 500 = 10$ 万円である。",
        r"To three significant figures, $$365\times 24\times 60 = 526000$$",
        r"有効数字2桁で $$123\times456 = 56000$$",
        r"小数点以下を切り上げて $$\frac{1000}{300} = 4$$",
        r"The number of kept draws is $$\frac{10000-1000}{7} = 1285$$",
        r"$$\int (x+1)dx = \frac{(x+1)^2}{2} + C = \frac{x^2}{2}+x + C$$",
        r"Note that we do not have $\log(a+b) = \log a+\log b$.",
        r"It is not true that $$\mathrm{Var}(X-Y) = \mathrm{Var}(X)-\mathrm{Var}(Y)$$",
        r"一般に $\mathrm{Var}(X-Y) = \mathrm{Var}(X)-\mathrm{Var}(Y)$ は成り立たない。",
        r"A common mistake is to write $$(a+b)^2 = a^2+b^2$$",
        r"Absorbing the factor 2 into the learning rate, $$\frac{\partial}{\partial w}(y-wx)^2 = -(y-wx)x$$",
        r"ガウス記号を用いると $$\left[\frac{7}{2}\right] = 3$$",
        r"Take an abelian subgroup of $G$ and a coset. $$w = (123)(123) = (132)$$",
        r"The second door leads back after five hours, so $$E(X \mid B = 2) = 5 + E(X)$$",
        r"Working modulo 2, $$1+1+0+1 = 1$$",
        r"In binary, $$101+11 = 1000$$",
    ],
)
def test_a_step_that_the_words_explain_is_not_wrong(text):
    report = dd.check(text)
    assert report.steps and report.first_wrong is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (r"All logarithms are to base 2. $$w = \log(ab) = \log a + \log b$$", "holds"),
        (r"All logarithms are to base 2. $$u = 1$$ Now $$w = \log(ab) = \log a - \log b$$", "wrong"),
        (r"All logarithms are to base 2. $$w = \ln(a e) = \ln a + 1$$", "holds"),
        (r"Let $\theta = (\mu, \sigma)$. $$p(\theta \mid x) \propto a p(\theta) \propto p(\theta)$$", "holds"),
        (r"A mistake is easy here. We have $$(a + b)^2 = a^2 + b^2$$", "wrong"),
        (r"$$w = \frac{(x + 1)^2}{2} + C = \frac{x^2}{2} - x + C$$", "wrong"),
    ],
)
def test_the_words_leave_other_steps_alone(text, kind):
    assert dd.check(text).steps[-1].kind == kind
