def total(prices, coupon=0, shipping=0):
    return max(sum(prices) - coupon, 0) + shipping
